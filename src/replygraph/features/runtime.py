"""Opening an ONNX network."""

import os
from typing import Any


def open_session(network: bytes, *, threads: int | None = None) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or _usable_cores()
    options.log_severity_level = 4  # failures come as exceptions
    # Two sessions take turns; the idle one must not spin on the cores that the other needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def _usable_cores() -> int:
    """0, which lets onnxruntime choose, unless the process is confined to some of the cores."""
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) != os.cpu_count():
        return len(os.sched_getaffinity(0))
    return 0
