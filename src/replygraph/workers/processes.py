"""Workers on this machine.

The standard library's pool would import the user's script again, lose all tasks with one worker,
and outlive a parent that is killed. These end when their input does.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from replygraph.errors import ReplyGraphError, logger
from replygraph.workers.base import Result, Workers, in_order

_ATTEMPTS = 3
_ONE_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


class Processes(Workers):
    """A thread tends each process, and starts another if it dies."""

    is_here = False

    def __init__(self, count: int) -> None:
        self._count = count
        self._threads = ThreadPoolExecutor(count)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        pending = (self._threads.submit(self._run, pickle.dumps(task)).result for task in tasks)
        return in_order(pending, lambda: 2 * self._count + 1)

    def _run(self, task: bytes) -> Any:
        for attempt in range(1, _ATTEMPTS + 1):
            process = self._own_process()
            assert process.stdin
            assert process.stdout
            try:
                process.stdin.write(task)
                process.stdin.flush()
                result, error = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                _end(process)
                if attempt < _ATTEMPTS and not self._is_closed:
                    logger.warning("a worker was stopped; its part is done again")
                continue
            if error:
                raise error
            return result
        raise ReplyGraphError(
            f"a worker stopped {_ATTEMPTS} times on one part (status {process.returncode}); "
            "if memory is short, use fewer --jobs"
        )

    def _own_process(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise ReplyGraphError("the workers were stopped")
            process = self._processes.get(threading.get_ident())
            if process is None or process.returncode is not None:
                process = self._processes[threading.get_ident()] = _start()
            return process

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._processes.values():
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            _end(process)


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "replygraph.workers.serving"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        process_group=0 if os.name == "posix" else None,  # Ctrl-C is for the parent alone
    )


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()
