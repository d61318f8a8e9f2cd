"""What all workers offer."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """These are none: each task runs here. A task is a `partial` of a module's function."""

    is_here = True

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """The results, in order. Tasks are asked for only a little ahead, which bounds memory."""
        return (task() for task in tasks)

    def run_for(
        self, items: Iterable[Item], task: Callable[[Item], Callable[[], Result]]
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with the result of its task."""
        begun: deque[Item] = deque()

        def tasks() -> Iterator[Callable[[], Result]]:
            for item in items:
                begun.append(item)
                yield task(item)

        return ((begun.popleft(), result) for result in self.run(tasks()))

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
