"""Workers on a Dask cluster. Its scheduler gives a lost worker's tasks to the others."""

import logging
import os
import secrets
import socket
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from replygraph.archive.workers import Result, WorkerPool, in_order
from replygraph.errors import ReplyGraphError, logger, require_extra
from replygraph.files import write_file
from replygraph.runtime import at_most_threads
from replygraph.version import VERSION

_CONNECTING_SECONDS = 10
_LOGS = ("distributed", "distributed.client", "tornado")


class DaskPool(WorkerPool):
    in_process = False

    def __init__(self, address: str) -> None:
        require_extra("distributed", extra="cluster")
        from distributed import Client
        from distributed.versions import VersionMismatchWarning

        self._address, self._threads = address, 1
        self._checked: set[str] = set()
        self._levels = {log: log.level for log in map(logging.getLogger, _LOGS)}
        for log in self._levels:
            log.setLevel(logging.CRITICAL + 1)  # what goes wrong also comes as an exception
        try:
            _await_greeting(address)
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                self._client: Any = Client(
                    address, timeout=_CONNECTING_SECONDS, set_as_default=False
                )
        except Exception as error:  # a bad address fails in many ways
            self._restore_logs()
            cause = error.__cause__ or error
            if isinstance(cause, TimeoutError) or not str(cause):
                cause = TimeoutError(f"no answer in {_CONNECTING_SECONDS} seconds")
            raise ReplyGraphError(f"{address}: cannot reach the scheduler: {cause}") from None
        try:
            with self._failure_named():
                self._wait_for_a_worker()
                self._checked_workers()
        except BaseException:
            self.close()
            raise

    def _checked_workers(self) -> list[str]:
        """The present workers. Those that are new are checked first.

        Dask's own report of versions runs none of our code, which could crash another Python.
        """
        threads = self._client.nthreads()
        self._threads = sum(threads.values())
        if not self._checked.issuperset(threads):
            found = self._client.get_versions(packages=["replygraph"])
            _require_our_python("the scheduler", found["scheduler"]["packages"])
            for worker, report in found["workers"].items():
                _require_our_python(f"the worker {worker}", report["packages"])
                if (version := report["packages"]["replygraph"]) != VERSION:
                    has = f"replygraph {version}" if version else "no replygraph"
                    raise ReplyGraphError(
                        f"the worker {worker} has {has}; install {VERSION} on all"
                    )
                self._checked.add(worker)
        return [worker for worker in threads if worker in self._checked]

    def _wait_for_a_worker(self) -> None:
        if not self._client.nthreads():
            logger.warning("%s: the cluster has no workers; waiting for one", self._address)
            self._client.wait_for_workers(1)

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        pending = (partial(self._result, self._submit(task)) for task in tasks)
        return in_order(pending, lambda: 3 * max(self._threads, 1))

    def _submit(self, task: Callable[[], Any]) -> Any:
        with self._failure_named():
            self._checked_workers()
            return self._client.submit(_OnOneThread(task), key=f"replygraph-{secrets.token_hex()}")

    def _result(self, future: Any) -> Any:
        with self._failure_named():
            while True:
                with suppress(TimeoutError):
                    return future.result(timeout=None if future.done() else _CONNECTING_SECONDS)
                self._wait_for_a_worker()
                self._checked_workers()

    def can_read(self, files: Iterable[Path]) -> bool:
        names = [str(file.absolute()) for file in files]
        ours = _sizes_and_times(names)
        answers = self._ask_all(partial(_sizes_and_times, names)).values()
        return bool(answers) and all(theirs == ours for theirs in answers)

    def can_write(self, folder: Path) -> bool:
        probe = folder.absolute() / f"probe-{secrets.token_hex()}"
        write_file(probe, b"")
        try:
            return set(self._ask_all(partial(_may_write_beside, str(probe))).values()) == {True}
        finally:
            probe.unlink()

    def _ask_all(self, question: Callable[[], Any]) -> dict[str, Any]:
        with self._failure_named():
            return dict(
                self._client.run(question, workers=self._checked_workers(), on_error="ignore")
            )

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self._client.close(timeout=_CONNECTING_SECONDS)
        self._restore_logs()

    def _restore_logs(self) -> None:
        for log, level in self._levels.items():
            log.setLevel(level)

    @contextmanager
    def _failure_named(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except KilledWorker:
            raise ReplyGraphError(
                f"{self._address}: one part stopped several workers; they may be short of memory"
            ) from None
        except (CancelledError, ClosedClientError, OSError):
            raise ReplyGraphError(f"{self._address}: lost the scheduler") from None


class _OnOneThread:
    """Also keeps Dask from searching a task's arguments, which are users' texts, for its keys."""

    def __init__(self, task: Callable[[], Any]) -> None:
        self._task = task

    def __call__(self) -> Any:
        with at_most_threads(1):
            return self._task()


def _require_our_python(who: str, packages: Mapping[str, str]) -> None:
    ours, theirs = "{}.{}".format(*sys.version_info), ".".join(packages["python"].split(".")[:2])
    if theirs != ours:
        raise ReplyGraphError(f"{who} has Python {theirs}; run all on Python {ours}, as here")


def _await_greeting(address: str) -> None:
    """Dask waits for ever on an open, silent port, and may lose the cause of a closed one."""
    from distributed.comm.addressing import parse_address, parse_host_port

    scheme, place = parse_address(address)
    if scheme != "tcp":
        return
    deadline = time.monotonic() + _CONNECTING_SECONDS
    while True:
        try:
            with socket.create_connection(parse_host_port(place), _CONNECTING_SECONDS) as line:
                line.recv(1)  # a scheduler speaks first
            return
        except OSError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.1)  # it may be starting


def _sizes_and_times(names: list[str]) -> list[tuple[int, int]] | None:
    """What tells a file from another of its name on another machine."""
    if not all(os.access(name, os.R_OK) for name in names):
        return None
    return [(each.st_size, int(each.st_mtime)) for each in map(os.stat, names)]


def _may_write_beside(file: str) -> bool:
    return os.path.exists(file) and os.access(os.path.dirname(file), os.W_OK)
