"""What all workers offer."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")


class Pending(Protocol):
    def result(self) -> Any: ...


class Workers:
    """These are none: each task runs here. A task is a `partial` of a module's function."""

    is_here = True

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """The results, in order. Tasks are asked for only a little ahead, which bounds memory."""
        return (task() for task in tasks)

    def can_read(self, files: Iterable[Path]) -> bool:
        return True

    def can_write(self, folder: Path) -> bool:
        return True

    def close(self) -> None:
        pass


def in_order(pending: Iterable[Pending], ahead: Callable[[], int]) -> Iterator[Any]:
    waiting: deque[Pending] = deque()
    for each in pending:
        waiting.append(each)
        while len(waiting) > ahead():
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
