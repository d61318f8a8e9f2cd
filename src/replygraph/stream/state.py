"""The file that holds a stream's state.

Format 2 added `deleted`, `versions` and `directory`. A file of format 1 has none, and nothing else
differs, so their defaults are all that its migration takes.
"""

import base64
import json
from pathlib import Path
from typing import Any

import msgspec

from replygraph.errors import ReplyGraphError
from replygraph.files import atomic_file
from replygraph.linking import live
from replygraph.messages import Message
from replygraph.readers.columns import from_record
from replygraph.readers.values import DECODER
from replygraph.writers.jsonl import json_record

_FORMAT, _FORMAT_VERSION = "replygraph-stream", 2
_DAMAGE = (
    msgspec.ValidationError,
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    RecursionError,
)


class SavedModel(msgspec.Struct):
    place: str
    checksum: str


class SavedChannel(msgspec.Struct, kw_only=True):
    """`first_id` is the default id of its position 0. `memory` holds for the same model only."""

    name: str
    first_id: int
    lines: list[tuple[int, Any]]  # each a Message, which the file has as its JSON record
    made_up: list[int]
    moved: dict[str, int] = {}
    deleted: list[int] = []
    versions: list[tuple[int, tuple[float, ...]]] = []
    memory: list[tuple[int, bytes]]


class State(msgspec.Struct, kw_only=True):
    """The file of a saved stream, key for key. It holds messages, and none of our features.

    The channel that was quiet for longest comes first. `first_id` is for a new one.
    """

    format: str = _FORMAT
    format_version: int = _FORMAT_VERSION
    model: SavedModel
    ignore_known: bool
    min_confidence: float | None
    alternatives: int | None
    date_order: str | None
    max_messages: int
    first_id: int
    channels: list[SavedChannel]
    directory: dict[str, str] = {}

    def options(self, **given: Any) -> dict[str, Any]:
        """The arguments of `Stream`: those that are given, and else the saved ones."""
        saved = {
            "model": self.model.place,
            "ignore_known": self.ignore_known,
            "min_confidence": self.min_confidence,
            "alternatives": self.alternatives,
            "date_order": self.date_order,
            "max_messages": self.max_messages,
        }
        return saved | {name: value for name, value in given.items() if value is not None}


def write_state(state: State, path: Path) -> None:
    with atomic_file(path, private=True) as file:
        # Not msgspec's encoder, which refuses a text with half of an emoji.
        file.write(json.dumps(state, default=_as_json).encode())


def _as_json(value: Any) -> Any:
    if isinstance(value, Message):
        return json_record(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.item() if hasattr(value, "item") else float(value)  # NumPy's numbers, and others


def read_state(path: Path) -> State:
    try:
        stored = DECODER.decode(path.read_text("utf-8"))
        if stored["format"] != _FORMAT:
            raise ValueError("it is of another kind")
        if stored["format_version"] > _FORMAT_VERSION:
            raise ReplyGraphError(
                f"{path}: it has format version {stored['format_version']}, "
                "and needs a newer replygraph"
            )
        state = msgspec.convert(stored, State)
        for channel in state.channels:
            channel.lines = [(position, from_record(record)) for position, record in channel.lines]
            # A channel holds its first written line, and then its latest ones without a gap.
            positions = [position for position, _ in channel.lines]
            latest = range(positions[-1] + 2 - len(positions), positions[-1] + 1)
            is_whole = positions[1:] == list(latest) and 0 <= positions[0] < latest.start
            is_whole &= len(positions) >= min(positions[-1] + 1, live.HISTORY)
            named = {*channel.moved.values(), *channel.deleted, *dict(channel.versions)}
            if not is_whole or not named <= set(positions):
                raise ValueError("some of its lines are missing")
            if any(message.thread is None or message.id is None for _, message in channel.lines):
                raise ValueError("one of its messages is not linked")
    except OSError as error:
        raise ReplyGraphError(f"{path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ReplyGraphError(f"{path}: not a stream's state, or a damaged one: {cause}") from None
    return state
