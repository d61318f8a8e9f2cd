"""The program of a worker on this machine: tasks in, results out."""

import gc
import os
import pickle
import sys
import traceback
from contextlib import suppress
from typing import Any, BinaryIO

from replygraph.errors import is_out_of_memory
from replygraph.features.runtime import at_most_threads

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # a block makes many, and no cycles


def serve(tasks: BinaryIO, results: BinaryIO) -> None:
    while True:
        task = pickle.load(tasks)
        outcome: tuple[Any, Exception | None]
        try:
            outcome = task(), None
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            outcome = None, MemoryError() if is_out_of_memory(error) else error
        pickle.dump(outcome, results)
        results.flush()


def main() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints is no result
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with (
        at_most_threads(1),
        suppress(EOFError, BrokenPipeError, pickle.UnpicklingError, MemoryError),
    ):
        serve(sys.stdin.buffer, results)
    os._exit(0)


if __name__ == "__main__":
    main()
