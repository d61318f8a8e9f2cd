"""Progress and the time left, on standard error, for whoever asks for it.

Work is reported in bursts: a model can take half a minute over a block, and then several workers
finish at once. So a thread keeps the display going in between, and `_Estimate` waits for the end
of a burst before it judges the speed.
"""

import math
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

LONG_INPUT = 2000  # messages; fewer are done before a bar could be read

# In seconds
_TICK = 1
_BETWEEN_LINES = 30
_BURST = 3  # steps that are reported this close together were done side by side
_MEMORY = 120  # the speed is that of about this long
_LONG_RUN = 60
_NEARLY_DONE = 15  # too late for advice

_TRY_FAST = (
    "This run is long. `--model fast` is several times quicker than `default`, "
    "and somewhat less accurate."
)

Advance = Callable[[int], None]
Clock = Callable[[], float]


class _Status(NamedTuple):
    """`elapsed` and `left` are seconds. `left` is None until the speed is known."""

    done: int
    elapsed: float
    left: float | None


_Display = Callable[[_Status], None]


@dataclass(frozen=True)
class Progress:
    """Lines and progress bars, which appear only if `shown`."""

    shown: bool
    clock: Clock = time.monotonic
    _advice_given: set[str] = field(default_factory=set, init=False, compare=False)

    def say(self, line: str) -> None:
        if self.shown:
            print(line, file=sys.stderr, flush=True)

    def linking(self, model: str, total: int) -> AbstractContextManager[Advance]:
        """The `task` of linking `total` messages with the model of this name."""
        advice = _TRY_FAST if model == "default" else None
        return self.task(f"Linking with {model}", total, least=LONG_INPUT, advice=advice)

    @contextmanager
    def task(
        self, title: str, total: int, *, least: int = 0, advice: str | None = None
    ) -> Iterator[Advance]:
        """Show progress while the block runs, and give a function that advances it by some steps.

        A terminal gets a bar, and anything else a line now and then, if `total` is at least
        `least`. `advice` is said once, as soon as the task looks like a long one.
        """
        if not self.shown or total < least:
            yield lambda _steps: None
            return
        estimate, lock = _Estimate(total, self.clock), threading.Lock()
        open_display = _bar if _can_draw() else self._lines
        with open_display(title, total) as display:

            def advance(steps: int) -> None:
                # A log that can no longer be written is no reason to lose hours of work.
                with lock, suppress(OSError):
                    status = estimate.advance(steps)
                    display(status)
                    if advice and advice not in self._advice_given and _is_long(status):
                        self._advice_given.add(advice)
                        self.say(advice)

            with _ticking(lambda: advance(0)):
                yield advance

    @contextmanager
    def _lines(self, title: str, total: int) -> Iterator[_Display]:
        due: float = _BETWEEN_LINES

        def display(status: _Status) -> None:
            nonlocal due
            if status.elapsed >= due and status.done < total:
                due = status.elapsed + _BETWEEN_LINES
                count = f"{status.done:,} of {total:,} ({100 * status.done // total}%)"
                self.say(f"{title}: {count}, {_time_left(status)}")

        yield display


class _Burst(NamedTuple):
    """When its first and last steps were reported, and how many of all were done by then."""

    first: float
    last: float
    done: int


class _Estimate:
    """The time left, from the speed between the ends of recent bursts.

    The start is a burst too, so what a resumed run takes over at once does not count as speed.
    """

    def __init__(self, total: int, clock: Clock) -> None:
        self._total, self._clock, self._start = total, clock, clock()
        self._done = 0
        self._ended: deque[_Burst] = deque()
        self._open: _Burst | None = _Burst(0, 0, 0)

    def advance(self, steps: int) -> _Status:
        now = self._clock() - self._start
        if self._open and now - self._open.first >= _BURST:
            self._end(self._open)
        if steps:
            self._done += steps
            self._open = _Burst(self._open.first if self._open else now, now, self._done)
        return _Status(self._done, now, self._left(now))

    def _end(self, burst: _Burst) -> None:
        self._open = None
        self._ended.append(burst)
        while len(self._ended) > 2 and burst.last - self._ended[1].last >= _MEMORY:
            self._ended.popleft()

    def _left(self, now: float) -> float | None:
        if len(self._ended) < 2:
            return None
        oldest, latest = self._ended[0], self._ended[-1]
        each = (latest.last - oldest.last) / (latest.done - oldest.done)
        return max(latest.last + each * (self._total - latest.done) - now, 0)


def _is_long(status: _Status) -> bool:
    left = status.left or 0
    return left > _NEARLY_DONE and status.elapsed + left > _LONG_RUN


def _time_left(status: _Status) -> str:
    if status.left is None:
        return "estimating the time left"
    seconds = 5 * max(math.ceil(status.left / 5), 1)
    if seconds <= 90:
        return f"about {seconds} s left"
    hours, minutes = divmod(round(status.left / 60), 60)
    return f"about {hours} h {minutes} min left" if hours else f"about {minutes} min left"


def _can_draw() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


@contextmanager
def _bar(title: str, total: int) -> Iterator[_Display]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn("line"),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[left]}"),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, left="")
        yield lambda status: bar.update(task, completed=status.done, left=_time_left(status))


@contextmanager
def _ticking(tick: Callable[[], None]) -> Iterator[None]:
    ended = threading.Event()

    def run() -> None:
        while not ended.wait(_TICK):
            tick()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
