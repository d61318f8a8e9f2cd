"""The JSON of Whisper and WhisperX. A segment is a message."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.dates import parse_time
from replygraph.readers.exports import Scalar, checked, id_of, kept
from replygraph.readers.json_records import records
from replygraph.readers.values import is_unknown


class _Word(Struct):
    speaker: Scalar = None


class _Segment(Struct):
    text: str | None = None
    start: Scalar = None
    speaker: Scalar = None
    words: list[_Word] | None = None


def recognises(content: Content) -> bool:
    outline = content.json
    return outline.key == "segments" and (outline.has("text") or not outline.records)


def read(content: Content) -> Iterator[Located]:
    for given in records(content):
        segment = checked(given, _Segment, "a Whisper segment")
        if text := (segment.text or "").strip():
            time = None if is_unknown(segment.start) else parse_time(segment.start)
            meta = kept(given, ("end",))
            yield (
                content.line,
                new_message(author=_speaker(segment), time=time, text=text, meta=meta),
            )


def _speaker(segment: _Segment) -> str | None:
    """The segment's own, or else whoever said most of its words."""
    speakers = Counter(filter(None, (id_of(word.speaker) for word in segment.words or ())))
    return id_of(segment.speaker) or max(speakers, key=speakers.__getitem__, default=None)
