"""What all workers offer."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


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


def in_order(pending: Iterable[Callable[[], Any]], ahead: Callable[[], int]) -> Iterator[Any]:
    """Each of `pending` waits for a task's result."""
    waiting: deque[Callable[[], Any]] = deque()
    for each in pending:
        waiting.append(each)
        while len(waiting) > ahead():
            yield waiting.popleft()()
    while waiting:
        yield waiting.popleft()()
