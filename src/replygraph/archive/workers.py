"""The worker pool: running tasks in this process, or in others on this machine.

The standard library's pool would import the user's script again. It and loky's lose all tasks with
one worker, and their workers outlive a parent that is killed. Ours end when their input does.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from replygraph.errors import ReplyGraphError, is_out_of_memory, logger
from replygraph.runtime import at_most_threads

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # a block makes many, and no cycles
_ATTEMPTS = 3
_ONE_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}

Item = TypeVar("Item")
Result = TypeVar("Result")


class WorkerPool:
    """What all pools offer. This one has no workers, and runs each task in this process.

    A task is a `partial` of a module's function, so that it can be pickled.
    """

    in_process = True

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

    def warm_up(self, task: Callable[[], object]) -> None:
        """Let each idle worker run this meanwhile. Nothing waits for it, or learns of its fault."""

    def can_read(self, files: Iterable[Path]) -> bool:
        """Whether every worker sees these same files."""
        return True

    def can_write(self, folder: Path) -> bool:
        return True

    def close(self) -> None:
        pass


def in_order(pending: Iterable[Callable[[], Any]], ahead: Callable[[], int]) -> Iterator[Any]:
    """The results, with at most `ahead()` tasks begun. Each of `pending` waits for one result."""
    waiting: deque[Callable[[], Any]] = deque()
    for each in pending:
        waiting.append(each)
        while len(waiting) > ahead():
            yield waiting.popleft()()
    while waiting:
        yield waiting.popleft()()


class ProcessPool(WorkerPool):
    """Workers on this machine. A thread tends each process, and starts another if it dies."""

    in_process = False

    def __init__(self, count: int) -> None:
        self._count = count
        self._threads = ThreadPoolExecutor(count)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        pending = (self._threads.submit(self._run, pickle.dumps(task)).result for task in tasks)
        return in_order(pending, lambda: 2 * self._count + 1)

    def warm_up(self, task: Callable[[], object]) -> None:
        for _ in range(self._count):
            self._threads.submit(self._run, pickle.dumps(task))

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
                import_path = os.pathsep.join(map(str, sys.path))
                process = self._processes[threading.get_ident()] = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env={**os.environ, **_ONE_THREAD, "PYTHONPATH": import_path},
                    process_group=0 if os.name == "posix" else None,  # Ctrl-C is for the parent
                )
            return process

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._processes.values():
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            _end(process)


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()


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


def _serve() -> None:
    """The program of a worker on this machine: pickled tasks in, pickled results out."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints is no result
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with (
        at_most_threads(1),
        suppress(EOFError, BrokenPipeError, pickle.UnpicklingError, MemoryError),
    ):
        while True:
            task = pickle.load(sys.stdin.buffer)
            outcome: tuple[Any, Exception | None]
            try:
                outcome = task(), None
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                outcome = None, MemoryError() if is_out_of_memory(error) else error
            pickle.dump(outcome, results)
            results.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
