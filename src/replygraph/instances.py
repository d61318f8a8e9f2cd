"""The ranking instance: a response, and the texts that it may answer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

_NEAR_TURNS = 8  # on either side of a turn, in its context


@dataclass(frozen=True, kw_only=True)
class Instance:
    """A response and its candidates, oldest first. `answer` is the index of the right one.

    `record` is the object that was read, with all its keys.
    """

    response: str
    candidates: tuple[str, ...]
    answer: int | None = None
    response_context: str = ""
    candidate_context: str = ""
    record: Mapping[str, Any] | None = field(default=None, compare=False)

    def in_context(self) -> list[tuple[str, str]]:
        """The response and then each candidate, with its context."""
        candidates = ((candidate, self.candidate_context) for candidate in self.candidates)
        return [(self.response, self.response_context), *candidates]

    def to_record(self) -> dict[str, Any]:
        if self.record is not None:
            return dict(self.record)
        return {
            "response": self.response,
            "candidates": list(self.candidates),
            "answer": self.answer,
            "response_context": self.response_context,
            "candidate_context": self.candidate_context,
        }


def is_instance(record: object) -> bool:
    """Is the record meant as an instance, and not as a message? It may still be faulty."""
    if isinstance(record, Mapping):
        return "text" not in record and ("response" in record or "candidates" in record)
    return isinstance(record, Instance)


def as_context(turns: Iterable[str]) -> str:
    """A dialogue as a context: one line for each turn."""
    return "\n".join(" ".join(turn.split()) for turn in turns)


def context_near(turns: Sequence[str], position: int, also: Iterable[int] = ()) -> str:
    """A context of the turns around `position`, and of those in `also` with their neighbours."""
    near = range(position - _NEAR_TURNS, position + _NEAR_TURNS + 1)
    chosen = {*near, *(other + step for other in also for step in (-1, 0, 1))}
    return as_context(turns[at] for at in sorted(chosen) if 0 <= at < len(turns))
