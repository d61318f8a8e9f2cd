"""The options that say who does the work."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from replygraph.errors import ReplyGraphError
from replygraph.features.runtime import at_most_threads, usable_cores
from replygraph.workers.base import Workers


@dataclass(frozen=True, kw_only=True)
class Team:
    """None where an option was not given."""

    jobs: int | None = None
    scheduler: str | None = None
    may_start_processes: bool = True

    def __post_init__(self) -> None:
        jobs: Any = self.jobs
        if jobs is not None and (not isinstance(jobs, Integral) or jobs is True or jobs < 1):
            raise ReplyGraphError(f"jobs must be a whole number, 1 or more, not {jobs!r:.40}")
        if self.scheduler is not None and not (isinstance(self.scheduler, str) and self.scheduler):
            raise ReplyGraphError(
                f"a scheduler is an address such as tcp://host:8786, not {self.scheduler!r:.40}"
            )
        if jobs is not None and self.scheduler is not None:
            raise ReplyGraphError(
                "--jobs is for one machine, and --scheduler for a cluster; give one"
            )

    @contextmanager
    def at_work(self, *, is_large: bool) -> Iterator[Workers]:
        """A small input is done before other processes could start."""
        with (
            broken_pipes_held(),
            at_most_threads(self.jobs),
            closing(self._hire(is_large)) as hired,
        ):
            yield hired

    def _hire(self, is_large: bool) -> Workers:
        if self.scheduler:
            from replygraph.workers.cluster import Cluster

            return Cluster(self.scheduler)
        if is_large and self.may_start_processes and (count := self.jobs or usable_cores()) > 1:
            from replygraph.workers.processes import Processes

            return Processes(int(count))
        return Workers()


@contextmanager
def broken_pipes_held() -> Iterator[None]:
    """A dead worker's pipe or socket must not end this process. Threads inherit the mask.

    A closed standard output still does, once all is cleared away.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
