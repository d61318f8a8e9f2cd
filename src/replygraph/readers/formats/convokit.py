"""A ConvoKit corpus, by its file of utterances. A conversation is a thread."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, field

from replygraph.messages import Message, new_message
from replygraph.readers.columns import from_record
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import Scalar, id_of, to_struct
from replygraph.readers.json_documents import records
from replygraph.readers.paths import stem
from replygraph.readers.values import is_unknown

_OWN_KEY = "replygraph"  # the key in `meta` under which we write a whole message


class _Utterance(Struct):
    id: Scalar = None
    text: Scalar = None
    speaker: Scalar = None
    user: Scalar = None
    conversation_id: Scalar = None
    root: Scalar = None
    reply_to: Scalar = None
    hyphened: Scalar = field(default=None, name="reply-to")
    timestamp: Scalar = None
    meta: dict[str, Any] | None = None


def recognises(content: Content) -> bool:
    outline = content.json
    has_fields = outline.has("id", "text") and all(
        outline.has(new) or outline.has(old)
        for new, old in (("speaker", "user"), ("conversation_id", "root"))
    )
    # JSON Lines of someone's own can have those fields too.
    is_marked = outline.has("reply-to") or stem(content.source.place) == "utterances"
    return has_fields and is_marked and not (outline.has("channel") or outline.has("author"))


def recognises_own(content: Content) -> bool:
    """A corpus that we wrote."""
    return recognises(content) and any(_own_record(each) for each in content.json.records)


def read(content: Content) -> Iterator[Located]:
    channel = _channel(content)
    for given in records(content):
        yield content.line, _message(given, channel)


def read_own(content: Content) -> Iterator[Located]:
    """Our corpora keep each message whole in its `meta`, so that a guess stays marked as one."""
    found: list[tuple[int, int, Message]] = []
    channel = _channel(content)
    for given in records(content):
        if (own := _own_record(given)) is None:
            found.append((len(found), content.line, _message(given, channel)))
            continue
        added = {key: value for key, value in given["meta"].items() if key != _OWN_KEY}
        record = {**added, **own, "text": given.get("text")}
        position = record.pop("position", None)
        position = position if isinstance(position, int) else len(found)
        found.append((position, content.line, from_record(record)))
    for _, line, message in sorted(found, key=lambda each: each[0]):
        yield line, message


def _own_record(utterance: Any) -> Mapping[str, Any] | None:
    meta = utterance.get("meta") if isinstance(utterance, dict) else None
    record = meta.get(_OWN_KEY) if isinstance(meta, dict) else None
    return record if isinstance(record, dict) else None


def _channel(content: Content) -> str | None:
    place = content.source.place
    if stem(place) != "utterances":
        return None
    name = place.parent.name.removesuffix(".zip") or "default"
    return content.context.channel(("convokit", place.parent), name, place.parent.parent.name)


def _message(given: Any, channel: str | None) -> Message:
    utterance = to_struct(given, _Utterance, "a ConvoKit utterance")
    name = _first(utterance.id)
    thread = _first(utterance.conversation_id, utterance.root)
    parent = _first(utterance.hyphened, utterance.reply_to)
    reply_to: tuple[str, ...] | None
    if parent is not None and parent != name:  # a root may name itself
        reply_to = (parent,)
    else:
        reply_to = () if thread in (name, None) else None
    time = utterance.timestamp
    return new_message(
        channel=channel,
        id=name,
        author=_first(utterance.speaker, utterance.user),
        time=None if is_unknown(time) else parse_time(time),
        text=_first(utterance.text) or "",
        reply_to=reply_to,
        thread=thread,
        meta=utterance.meta or {},
    )


def _first(*values: Scalar) -> str | None:
    """The first of the values that is known, as text. Older corpora use other keys."""
    return next((id_of(value) for value in values if not is_unknown(value)), None)
