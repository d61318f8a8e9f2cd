"""The processor time that a run has taken, kept on disk so that a resumed run counts in full."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from replygraph.files import write_file

_SAVE_EVERY = 5  # seconds


def seconds_in(file: Path) -> float:
    return float(file.read_text()) if file.exists() else 0.0


@contextmanager
def clocked(file: Path) -> Iterator[None]:
    """Adds the block's time to the file, also while it runs: a killed process cannot."""
    origin = time.process_time() - seconds_in(file)
    done = threading.Event()

    def keep() -> None:
        ended = False
        while not ended:
            ended = done.wait(_SAVE_EVERY)
            write_file(file, f"{time.process_time() - origin:.1f}".encode())

    file.parent.mkdir(parents=True, exist_ok=True)
    keeper = threading.Thread(target=keep)
    keeper.start()
    try:
        yield
    finally:
        done.set()
        keeper.join()
