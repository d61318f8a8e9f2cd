"""Progress on standard error, for whoever asks for it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

LONG_INPUT = 2000  # messages; fewer are done before a bar could be read


@dataclass(frozen=True)
class Progress:
    """Lines and progress bars, which appear only if `shown`."""

    shown: bool

    def say(self, line: str) -> None:
        if self.shown:
            print(line, file=sys.stderr, flush=True)

    @contextmanager
    def task(self, title: str, total: int, *, least: int = 0) -> Iterator[Callable[[int], None]]:
        """Show a bar while the block runs, and give a function that advances it by some steps.

        It appears only on a terminal, and only if `total` is at least `least`.
        """
        if not self.shown or total < least or not sys.stderr.isatty():
            yield lambda _steps: None
            return
        from rich import progress
        from rich.console import Console

        columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
        console = Console(stderr=True)
        with progress.Progress(
            *columns, console=console, transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task(title, total=total)
            yield lambda steps: bar.advance(task, steps)
