"""Time `Stream.add` on a file of JSON Lines, and print the figures as JSON.

    python benchmarks/stream_timer.py FILE MODEL COUNT

It uses only what every release has, so that `beside_release.py` can run it on any.
"""

import json
import os
import resource
import sys
import time
from itertools import islice

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does

import numpy as np
import psutil

import replygraph


def main(file: str, model: str, count: int) -> None:
    stream, process = replygraph.Stream(model=model), psutil.Process()
    seconds, megabytes = np.ones((10, count // 10), np.float32), []
    with open(file) as lines:
        for tenth in seconds:
            for at, message in enumerate(map(json.loads, islice(lines, len(tenth)))):
                started = time.perf_counter()
                stream.add(message)
                tenth[at] = time.perf_counter() - started
            megabytes.append(process.memory_info().rss / 2**20)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = {
        "median": 1000 * float(np.median(seconds)),
        "p99": 1000 * float(np.percentile(seconds, 99)),
        "peak": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "tenths": list(zip(seconds.sum(axis=1).tolist(), megabytes, strict=True)),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
