"""The file that a stream is saved in. It holds messages, and nothing that rests on our features."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from replygraph.errors import ReplyGraphError
from replygraph.files import complete_or_nothing
from replygraph.linking.doubt import Doubt
from replygraph.messages import Message
from replygraph.models.source import Source
from replygraph.readers.json_values import DECODER
from replygraph.readers.records import from_record
from replygraph.writers.jsonl import json_record

FORMAT, FORMAT_VERSION = "replygraph-stream", 1


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: Source
    ignore_known: bool
    doubt: Doubt
    date_order: str | None
    max_messages: int

    def with_options(self, **given: Any) -> dict[str, Any]:
        """The arguments of `Stream`: those that are given, and else these."""
        own = {"model": self.model.place, "ignore_known": self.ignore_known, **asdict(self.doubt)}
        own |= {"date_order": self.date_order, "max_messages": self.max_messages}
        return own | {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class SavedChannel:
    """`first_id` is the default id of its position 0. `memory` holds for the same checksum only."""

    name: str
    first_id: int
    lines: Sequence[tuple[int, Message]]
    made_up: Sequence[int]
    moved: Mapping[str, int]
    memory: Mapping[int, bytes]


@dataclass(frozen=True, kw_only=True)
class State:
    """The channel that was quiet for longest comes first. `first_id` is for a new one."""

    settings: Settings
    first_id: int
    channels: Sequence[SavedChannel]


def save_state(path: Path, state: State) -> None:
    settings = state.settings
    stored = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "model": settings.model._asdict(),
        "ignore_known": settings.ignore_known,
        **asdict(settings.doubt),
        "date_order": settings.date_order,
        "max_messages": settings.max_messages,
        "first_id": state.first_id,
        "channels": [
            {
                "name": each.name,
                "first_id": each.first_id,
                "lines": [[position, json_record(message)] for position, message in each.lines],
                "made_up": each.made_up,
                "moved": each.moved,
                "memory": [[at, base64.b64encode(own).decode()] for at, own in each.memory.items()],
            }
            for each in state.channels
        ],
    }
    with complete_or_nothing(path, private=True) as stream:
        stream.write(json.dumps(stored, default=_number).encode())


def _number(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else float(value)


def load_state(path: Path) -> State:
    with _damage_named(path):
        stored = DECODER.decode(path.read_text("utf-8"))
        if stored["format"] != FORMAT:
            raise ValueError("it is of another kind")
        if stored["format_version"] > FORMAT_VERSION:
            raise ReplyGraphError(
                f"{path}: it has format version {stored['format_version']}, "
                "and needs a newer replygraph"
            )
        doubt = Doubt(min_confidence=stored["min_confidence"], alternatives=stored["alternatives"])
        settings = Settings(
            model=Source(str(stored["model"]["place"]), str(stored["model"]["checksum"])),
            ignore_known=bool(stored["ignore_known"]),
            doubt=doubt,
            date_order=stored["date_order"],
            max_messages=int(stored["max_messages"]),
        )
        channels = list(map(_channel, stored["channels"]))
        return State(settings=settings, first_id=int(stored["first_id"]), channels=channels)


def _channel(stored: Any) -> SavedChannel:
    lines = [(int(position), from_record(record)) for position, record in stored["lines"]]
    positions = [position for position, _ in lines]
    latest = range(positions[-1] + 2 - len(lines), positions[-1] + 1)
    if positions[1:] != list(latest) or not 0 <= positions[0] < latest.start:
        raise ValueError("some of its lines are missing")
    if any(message.thread is None or message.id is None for _, message in lines):
        raise ValueError("one of its messages is not linked")
    moved = {str(thread): int(at) for thread, at in dict(stored.get("moved", {})).items()}
    if not set(moved.values()) <= set(positions):
        raise ValueError("some of its lines are missing")
    return SavedChannel(
        name=str(stored["name"]),
        first_id=int(stored["first_id"]),
        lines=lines,
        made_up=list(map(int, stored["made_up"])),
        moved=moved,
        memory={int(at): base64.b64decode(own, validate=True) for at, own in stored["memory"]},
    )


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReplyGraphError(f"{path}: {error.strerror or error}") from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ReplyGraphError(f"{path}: not a stream's state, or a damaged one: {cause}") from None
