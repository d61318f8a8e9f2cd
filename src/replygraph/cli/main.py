"""The process around the commands: warnings, errors and exit codes."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from replygraph.errors import ReplyGraphError, is_out_of_memory, logger
from replygraph.files import cleanup_on_termination
from replygraph.text.escape import printable

_BAD_INPUT, _INTERRUPTED = 2, 130
_OUT_OF_MEMORY = (
    "out of memory. Take a part of the input with --channel, or have `link` write .jsonl or .csv, "
    "which it does in parts, with --jobs 1 and --model fast"
)
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # imports and messages make many, and few cycles


def main() -> None:
    """The `replygraph` program: set the process up, run the command, and exit."""
    status = 1
    # Run last of all. Taking the libraries and models apart would be a tenth of a short run.
    atexit.register(lambda: os._exit(status))
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # a closed pipe ends us as it ends `cat`
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # BLAS's idle threads spin on the cores that onnxruntime needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run_command()
    sys.exit(status)


def run_command(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. By default the arguments are the program's."""
    try:
        with cleanup_on_termination(), _logging_to_stderr():
            from replygraph.cli.commands import app  # here, where Ctrl-C is caught

            try:
                app(arguments, prog_name="replygraph")
            finally:
                sys.stdout.flush()
        return 0
    except SystemExit as ending:  # how Typer ends, also on success
        if not isinstance(ending.code, int):
            raise
        return ending.code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        if is_out_of_memory(error):
            cause = _OUT_OF_MEMORY
        elif isinstance(error, ReplyGraphError):
            cause = str(error)
        elif isinstance(error, OSError):  # such as standard output on a full disk
            cause = f"{error.filename or 'cannot write'}: {error.strerror or error}"
        else:
            raise
    _say(f"error: {cause}")  # only now, when the error no longer holds the run's memory
    return _BAD_INPUT


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    handler, level, propagate = _StderrHandler(), logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        _say(prefix + record.getMessage())


def _say(message: str) -> None:
    print(f"replygraph: {printable(message)}", file=sys.stderr)
