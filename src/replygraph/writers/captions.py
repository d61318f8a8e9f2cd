"""What to call a person, a thread, a message or a time in output that people read."""

import re
from collections.abc import Mapping, Sequence

from replygraph.messages import Message
from replygraph.times import Time
from replygraph.writers.channels import MAX_THREAD_NAME, ChannelView, is_id_like

Person = tuple[str, str]  # "id" or "name", and its value

_TITLE_LENGTH = 80
# A greeting on a line of its own says nothing, so the next line goes with it.
_FIRST_LINE = re.compile(r"(?:(?i:hi|hello|hey|dear)\b.{0,15}\n\s*)?\S[^\r\n]{0,400}")
_ATTACHMENT_KEYS = ("name", "fileName", "file_name", "filename", "title", "url", "path", "type")


def identify(messages: Sequence[Message]) -> list[Person | None]:
    """Each message's author: by id, else by name in any letter case. None where it has neither."""
    ids = {m.author.casefold(): m.author_id for m in reversed(messages) if m.author and m.author_id}
    people: list[Person | None] = []
    for message in messages:
        name = (message.author or "").casefold()
        author_id = message.author_id or ids.get(name)
        if author_id:
            people.append(("id", author_id))
        else:
            people.append(("name", name) if name else None)
    return people


def display_name(message: Message) -> str | None:
    return message.author or message.author_id


def participants(messages: Sequence[Message]) -> list[str]:
    """Each person once, by the name that they first wrote under."""
    names: dict[Person, str] = {}
    for person, message in zip(identify(messages), messages, strict=True):
        if person:
            names.setdefault(person, str(display_name(message)))
    return list(names.values())


def title(channel: ChannelView, thread: str, members: Sequence[int]) -> str:
    """The platform's title for a thread, or else the start of its first message."""
    stated = stated_title(channel, thread, members)
    return stated or excerpt(channel.messages[members[0]], _TITLE_LENGTH)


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
    """A message's first line, in at most `length` characters."""
    line = _FIRST_LINE.search(message.text)
    return shortened(line[0] if line else placeholder(message), length)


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


def counted(number: int, noun: str) -> str:
    """Such as "1 thread" or "2,000 threads"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
