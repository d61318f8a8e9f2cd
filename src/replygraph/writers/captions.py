"""What to call a person, a thread, a message or a time in output that people read."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice, takewhile

from replygraph.messages import Identity, Message, display_name, identify
from replygraph.text.small_talk import says_something
from replygraph.times import DAY, HOUR, Time
from replygraph.writers.channels import MAX_THREAD_NAME, ChannelView, is_id_like

_TITLE_LENGTH = 80
_LINE = re.compile(r"\S[^\r\n]{0,400}")
_MOST_GREETING_LINES = 3
_ATTACHMENT_KEYS = ("name", "fileName", "file_name", "filename", "title", "url", "path", "type")


def participants(messages: Sequence[Message]) -> list[str]:
    """Each person once, by the name that they first wrote under."""
    names: dict[Identity, str] = {}
    for person, message in zip(identify(messages), messages, strict=True):
        if person:
            names.setdefault(person, str(display_name(message)))
    return list(names.values())


def title(channel: ChannelView, thread: str, members: Sequence[int]) -> str:
    """The platform's title for a thread, or else the start of its question or first statement."""
    stated = stated_title(channel, thread, members)
    return stated or excerpt(channel.messages[title_message(channel, members)], _TITLE_LENGTH)


def title_message(channel: ChannelView, members: Sequence[int]) -> int:
    """The first message that is no small talk, or the question that its writer leads up to."""
    telling = (index for index in members if says_something(channel.messages[index].text))
    first = next(telling, members[0])
    opener = channel.messages[first]

    def is_by_opener(index: int) -> bool:
        one, other = identify([opener, channel.messages[index]])
        return one is not None and one == other

    opening = [first, *takewhile(is_by_opener, telling)]
    if len(opening) == 1:  # which spares the question model
        return first
    return next((index for index in opening if index in channel.exchanges), first)


def stated_title(channel: ChannelView, thread: str, members: Sequence[int]) -> str | None:
    """What the platform calls the thread, where that is more than an id."""
    for index in (members[0], channel.threads[thread][0]):  # the latter may be a system line
        for key in ("title", "thread_title"):
            value = channel.messages[index].meta.get(key)
            if isinstance(value, str) and value.strip():
                return shortened(value, MAX_THREAD_NAME)
    messages = [channel.messages[index] for index in members]
    given = any(m.thread == thread and "thread" not in (m.inferred or ()) for m in messages)
    names_a_message = thread.rstrip("~") in channel.index_of or any(
        thread in (message.reply_to or ()) for message in messages
    )
    if given and not names_a_message and not is_id_like(thread):
        return shortened(thread, MAX_THREAD_NAME)
    return None


def excerpt(message: Message, length: int) -> str:
    """A message's first line, in at most `length` characters. After a greeting, the next too."""
    lines = []
    for found in islice(_LINE.finditer(message.text), _MOST_GREETING_LINES):
        lines.append(found[0])
        if says_something(found[0]):
            break
    return shortened(" ".join(lines) or placeholder(message), length)


def quoted(channel: ChannelView, index: int, length: int) -> str:
    """A message's author and first words. Cached, since a long message may have many replies."""
    if (index, length) not in channel.quotations:
        message = channel.messages[index]
        words, name = f"“{excerpt(message, length)}”", display_name(message)
        channel.quotations[index, length] = f"{shortened(name, length)}, {words}" if name else words
    return channel.quotations[index, length]


def with_attachments(message: Message) -> str:
    """The text, and what was attached on a line below it. Never empty."""
    if not message.text.strip():
        return placeholder(message)
    note = attachments_note(message)
    return f"{message.text.rstrip()}\n{note}" if note else message.text


def placeholder(message: Message) -> str:
    """What to show for a message that has no text."""
    return attachments_note(message) or "(no text)"


def attachments_note(message: Message) -> str | None:
    """Such as "(attached: cat.png)"."""
    attachments = message.meta.get("attachments")
    if not isinstance(attachments, list | tuple) or not attachments:
        return None
    return f"(attached: {', '.join(map(_attachment_name, attachments))})"


def _attachment_name(attachment: object) -> str:
    names = [attachment]
    if isinstance(attachment, Mapping):
        names = [attachment.get(key) for key in _ATTACHMENT_KEYS]
    return next((name for name in names if isinstance(name, str) and name.strip()), "a file")


def shortened(text: str, length: int) -> str:
    """The text on one line of at most `length`, cut between words where that loses little."""
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    space = line.rfind(" ", 2 * length // 3, length)
    return line[: space if space > 0 else length - 1] + "…"


def short_time(time: Time | None) -> str:
    """A time to the minute, as the source states it; a time in a recording, to the second."""
    if time is None:
        return ""
    if isinstance(time, str):
        return time[:16].replace("T", " ") if "T" in time else time[:5]
    minutes, seconds = divmod(max(int(time), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    for unit, length in (("days", DAY), ("h", HOUR), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"


def counted(number: int, noun: str) -> str:
    """Such as "1 thread" or "2,000 threads"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
