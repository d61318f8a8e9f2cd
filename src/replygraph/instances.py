"""The ranking instance: a response, and the texts that it may answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Instance:
    """`candidates` are oldest first. `record` is the object that was read, with all its keys."""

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
    """Is it meant as one, and not as a message? It may still be faulty."""
    if isinstance(record, Mapping):
        return "text" not in record and ("response" in record or "candidates" in record)
    return isinstance(record, Instance)
