"""What the files of one input share while they are read."""

from collections.abc import Callable, Hashable
from itertools import count
from typing import Any, TypeVar

from replygraph.messages import Period
from replygraph.readers.options import Options

Value = TypeVar("Value")


class Context:
    def __init__(self, options: Options | None = None, periods: list[Period] | None = None) -> None:
        """A reader adds the period that its file states to `periods`."""
        self.options = options or Options()
        self.periods = [] if periods is None else periods
        self._channels: dict[Hashable, str] = {}
        self._names: set[str] = set()
        self._shared: dict[Hashable, Any] = {}

    def channel(self, chat: Hashable, name: str, detail: object) -> str:
        """One name for each `chat`, in all its exports. A namesake gets `detail` added."""
        if (known := self._channels.get(chat)) is not None:
            return known
        if name in self._names:
            base = name = f"{name} ({detail})"
            numbers = self.shared(("namesakes", base), lambda: count(2))
            while name in self._names:
                name = f"{base} {next(numbers)}"
        self._names.add(name)
        self._channels[chat] = name
        return name

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Such as an export's list of users, which each of its files needs."""
        if key not in self._shared:
            self._shared[key] = make()
        value: Value = self._shared[key]
        return value
