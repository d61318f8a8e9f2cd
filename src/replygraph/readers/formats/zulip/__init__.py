"""Zulip: answers of its API, and the files of zulip-archive. A topic is a thread."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from msgspec import Struct

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.dates import parse_time
from replygraph.readers.default_channels import stem
from replygraph.readers.exports import Scalar, checked, id_of, kept, topic_thread
from replygraph.readers.formats.zulip.markup import reduced
from replygraph.readers.json_cursor import Cursor
from replygraph.readers.json_records import records
from replygraph.readers.roster import Roster, as_mentions

_STREAM_FOLDER = re.compile(r"(\d+)-(.*)")
_NO_TOPIC = ("", "(no topic)", "general chat")
_RESOLVED = "✔ "


class _Person(Struct):
    id: Scalar = None
    full_name: str = ""


class _Record(Struct):
    id: Scalar = None
    sender_id: Scalar = None
    sender_full_name: str | None = None
    timestamp: Scalar = None
    content: str | None = None
    content_type: str | None = None
    subject: str | None = None
    stream_id: Scalar = None
    display_recipient: str | list[_Person] | None = None


class _Stream(Struct):
    id: Scalar = None


class _Index(Struct):
    streams: dict[str, _Stream]


def recognises(content: Content) -> bool:
    return content.json.has("sender_full_name", "content") and not content.json.has("text")


def read(content: Content) -> Iterator[Located]:
    context = content.context
    roster = context.shared("zulip", Roster)
    folder = _STREAM_FOLDER.fullmatch(content.source.place.parent.name)
    file_topic = unquote(stem(content.source.place).replace(".", "%")) if folder else ""
    for given in records(content):
        record = checked(given, _Record, "a Zulip message")
        channel = _channel(content, record, folder)
        author, identity = record.sender_full_name or None, id_of(record.sender_id)
        if author:
            roster.add(identity or author, author)
        body = reduced(record.content or "", record.content_type)
        # The archive has no ids of people, so there the name is the identity.
        mentioned = [
            (identity and user) or roster.find(name) or name for user, name in body.mentions
        ]
        is_event = author == "Notification Bot"
        topic = file_topic if record.subject is None else record.subject
        meta = kept({"quote": body.quote, "links": body.links}, ("quote", "links"))
        yield (
            content.line,
            new_message(
                channel=channel,
                id=id_of(record.id),
                author=author,
                author_id=identity,
                time=parse_time(record.timestamp) if record.timestamp else None,
                kind="system" if is_event else "message",
                text=body.text,
                mentions=as_mentions(mentioned),
                reply_to=(body.parent,) if body.parent and not is_event else None,
                thread=None if is_event else _thread(content, channel, topic),
                meta=meta | kept(given, ("reactions", "last_edit_timestamp")),
            ),
        )


def _thread(content: Content, channel: str | None, topic: str) -> str | None:
    """A topic stays one thread in any letter case, and when it is marked as resolved."""
    title = topic.removeprefix(_RESOLVED).strip()
    if title in _NO_TOPIC:
        return None
    return content.context.shared((channel, "topic", title.casefold()), lambda: topic_thread(title))


def _channel(content: Content, record: _Record, folder: re.Match[str] | None) -> str | None:
    to = record.display_recipient
    if isinstance(to, list):
        people = frozenset(person.id or person.full_name for person in to)
        name = ", ".join(sorted(person.full_name for person in to))
        return content.context.channel(("zulip", people), name, "direct")
    stream = id_of(record.stream_id)
    if not to and folder:
        index = content.context.shared(content.source.place.parent.parent, lambda: _index(content))
        stream, to = folder[1], index.get(folder[1], folder[2] or folder[1])
    return to and content.context.channel(("zulip", stream, to), to, stream or "Zulip")


def _index(content: Content) -> dict[str | None, str]:
    """The channels' names. Those of the folders have lost their spaces and accents."""
    if not (source := content.source.beside("../stream_index.json")):
        return {}
    index = Content(source, content.context)
    with index.placing_errors():
        streams = checked(Cursor(index).value(), _Index, "an index of zulip-archive").streams
    return {id_of(stream.id): name for name, stream in streams.items()}
