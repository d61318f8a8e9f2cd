"""Markdown: thread by thread, with nothing of the users' that can become markup."""

import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from replygraph.messages import Message, display_name, is_left_unknown
from replygraph.text.escape import printable
from replygraph.writers import captions
from replygraph.writers.channels import ChannelView, channel_views

_QUOTED_LENGTH = 40
_MAX_PARENTS = 3
_HARD_BREAK = "  \n"
_INLINE_MARKUP = re.compile(
    r"""
      (?P<harmless> (?<=[^\W_])_++(?=[^\W_]) | (?<=\ )[*_~<](?=\ ) )  # snake_case, 2 * 3
    | \\(?=[!-/:-@\[-`{-~]|$) | [`*_~\[<] | &(?=\#?\w+;)
    """,
    re.VERBOSE,
)
# Dialects older than CommonMark know no backslash before these two, and would pass the HTML on.
_ENTITIES = {"<": "&lt;", "&": "&amp;"}
# The place of the backslash that keeps a line from opening a block or underlining the one above.
_BLOCK_START = re.compile(r"(?=[#>|]|[-+=](?![^\W_])|:-+[:| ]*(?:[-|]|$))|\d+(?=[.)](?: |$))")
_CLOSING_MARKS = re.compile(r"(?<= )#+$")


def write(messages: Sequence[Message], stream: TextIO) -> None:
    blocks = (block for channel in channel_views(messages) for block in _blocks(channel))
    for number, block in enumerate(blocks):
        stream.write(f"\n{block}\n" if number else f"{block}\n")


def _blocks(channel: ChannelView) -> Iterator[str]:
    """The channel's headings and paragraphs."""
    threads = list(channel.written_threads())
    written = sum(len(members) for _, members in threads)
    summary = (
        f"{captions.counted(written, 'message')} in {captions.counted(len(threads), 'thread')}"
    )
    left_out = len(channel.messages) - written
    if left_out:
        summary += f"; {captions.counted(left_out, 'system line')} left out"
    yield _heading("#", channel.name)
    yield summary + "."
    for name, members in threads:
        yield _heading("##", captions.title(channel, name, members))
        for above, index in zip([None, *members], members, strict=False):
            message = channel.messages[index]
            author = _phrase(display_name(message) or "") or "Unknown"
            time = _phrase(captions.short_time(message.time))
            byline = [f"**{author}**", time, _parents_note(channel, index, above)]
            yield " · ".join(filter(None, byline)) + _HARD_BREAK + _body(message)


def _heading(marks: str, text: str) -> str:
    return marks + _CLOSING_MARKS.sub(r"\\\g<0>", f" {_phrase(text)}")


def _parents_note(channel: ChannelView, index: int, above: int | None) -> str:
    """What a message answers. Nothing where it starts a thread or answers the one above."""
    if is_left_unknown(channel.messages[index]):
        return "parent unknown"
    parents = channel.parents(index)
    if not channel.messages[index].reply_to or parents == [above]:
        return ""
    quoted = [captions.quoted(channel, at, _QUOTED_LENGTH) for at in parents[:_MAX_PARENTS]]
    if len(parents) > _MAX_PARENTS:
        quoted.append(f"{len(parents) - _MAX_PARENTS:,} more")
    return "in reply to " + (_phrase(" and ".join(quoted)) or "a message that is not here")


def _body(message: Message) -> str:
    text = f"{message.text.rstrip()}\n{captions.attachments_note(message) or ''}"
    lines = "\n".join(map(_line, text.replace("\r\n", "\n").split("\n"))).strip("\n")
    paragraphs = re.split(r"\n\n+", lines or captions.placeholder(message))
    return "\n\n".join(_escape_dollars(each).replace("\n", _HARD_BREAK) for each in paragraphs)


def _line(text: str) -> str:
    """The text as a line of its own, which opens no block and keeps its indentation."""
    line = printable(text.expandtabs(4)).rstrip()
    words = line.lstrip()
    escaped = _escape_inline(words)
    if start := _BLOCK_START.match(escaped):
        escaped = f"{start[0]}\\{escaped[start.end() :]}"
    return "\xa0" * (len(line) - len(words)) + escaped  # plain spaces would make a code block


def _phrase(text: str) -> str:
    """The text as a part of a line."""
    return _escape_dollars(_escape_inline(" ".join(printable(text).split())))


def _escape_inline(text: str) -> str:
    return _INLINE_MARKUP.sub(lambda m: m["harmless"] or _ENTITIES.get(m[0], "\\" + m[0]), text)


def _escape_dollars(text: str) -> str:
    """GitHub and many editors set what lies between two dollar signs as a formula."""
    return text.replace("$", "\\$") if text.count("$") > 1 else text
