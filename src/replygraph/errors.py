"""The package's exception and logger, and checks for missing memory and missing extras."""

import errno
import importlib.util
import logging
import re

logger = logging.getLogger("replygraph")

# As onnxruntime, torch, the dynamic loader and `threading` word it.
_NO_MEMORY = re.compile(
    r"bad.alloc|(?:failed to|can't|cannot) allocate memory|failed to map segment"
    r"|can't start new thread",
    re.IGNORECASE,
)


class ReplyGraphError(Exception):
    """Bad input, a bad option or an unusable model. The message names the place and the cause."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether memory ran out, also if a library or our own code raised another error for it."""
    while error is not None:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            return True
        # Our own errors, and bad values, may quote users' text.
        if not isinstance(error, ReplyGraphError | ValueError) and _NO_MEMORY.search(str(error)):
            return True
        error = error.__cause__ or error.__context__
    return False


def require_extra(module: str, *, extra: str) -> None:
    """Raise, and say how to install it, if an optional dependency is missing."""
    try:
        found = importlib.util.find_spec(module) is not None
    except (ImportError, ValueError):
        found = False
    if not found:
        raise ReplyGraphError(
            f"this needs {module}, which comes with the '{extra}' extra, replygraph[{extra}]. "
            f'In the replygraph checkout, run: pip install ".[{extra}]"'
        )
