"""The process around the commands: warnings, errors and exit codes."""

import atexit
import gc
import io
import logging
import os
import signal
import sys

from replygraph.errors import ReplyGraphError, is_out_of_memory, logger
from replygraph.files import cleanup_on_termination
from replygraph.text.escape import printable

_BAD_INPUT, _INTERRUPTED = 2, 130
_OUT_OF_MEMORY = (
    "out of memory. Take a part of the input with --channel, or have `link` write .jsonl or .csv, "
    "which it does in parts, with --jobs 1 and --model fast"
)
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # imports and messages make many, and few cycles


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say("warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


def _say(message: str) -> None:
    print(f"replygraph: {printable(message)}", file=sys.stderr)


def main() -> None:
    status = [1]
    # Run last of all. Taking the libraries and models apart would be a tenth of a short run.
    atexit.register(lambda: os._exit(status[0]))
    try:
        _with_errors_named()
        status[0] = 0
    except SystemExit as ending:
        status[0] = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise


def _with_errors_named() -> None:
    try:
        with cleanup_on_termination():
            _run()
        return
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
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
    sys.exit(_BAD_INPUT)


def _run() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # a closed pipe ends us as it ends `cat`
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # BLAS's idle threads spin on the cores that onnxruntime needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logger.addHandler(_Notices())
    logger.setLevel(logging.INFO)
    logger.propagate = False

    from replygraph.cli.commands import app

    try:
        app(prog_name="replygraph")
    finally:
        sys.stdout.flush()
