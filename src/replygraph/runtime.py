"""Opening an ONNX network, and sharing the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

from replygraph.errors import logger

_MOST_CORES = 8
_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_threads: ContextVar[int | None] = ContextVar("threads", default=None)

Item = TypeVar("Item")
Result = TypeVar("Result")


def open_session(network: bytes) -> Any:
    """A session of one thread. Callers run it from several threads at once.

    It uses a GPU where the installed onnxruntime has one, and the CPU for what that cannot run.
    """
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that imported it before us
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures come as exceptions
    # Its own fallback reports on standard output, in the midst of our results.
    session = partial(onnxruntime.InferenceSession, network, options, enable_fallback=False)
    if _GPU not in onnxruntime.get_available_providers():
        return session(providers=[_CPU])
    try:
        return session(providers=[_GPU, _CPU])
    except Exception as error:  # onnxruntime's errors share no base class
        on_cpu = session(providers=[_CPU])
        logger.warning("the GPU cannot be used, so the CPU is: %.200s", error)
        return on_cpu


def usable_cores() -> int:
    """How many cores to use: not all of a large machine's, since each thread takes memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_CORES)


@contextmanager
def at_most_threads(count: int | None) -> Iterator[None]:
    """Limit `on_all_cores` inside the block. None is no limit but the usual one."""
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


def in_background(function: Callable[..., Result], *arguments: object) -> Future[Result]:
    """Start the call on a thread of its own. onnxruntime opens a network without Python's lock."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future


def side_thread() -> ThreadPoolExecutor:
    """A standing thread, for work too brief to start one for. A forked process gets its own."""
    return _side_thread(os.getpid())


@cache
def _side_thread(_process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map` on threads, for work that lets go of Python's lock, as onnxruntime and NumPy do."""
    threads = min(_threads.get() or usable_cores(), len(items))
    if threads <= 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
