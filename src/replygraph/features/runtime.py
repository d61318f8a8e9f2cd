"""Opening an ONNX network."""

import os
from typing import Any

_MOST_THREADS = 8


def open_session(network: bytes) -> Any:
    """A session of one thread. Callers run it from several threads at once."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures come as exceptions
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def usable_cores() -> int:
    """Capped, since each thread holds the arrays of a window or a batch."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)
