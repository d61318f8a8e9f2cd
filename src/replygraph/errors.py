"""The one error, and the one channel for warnings."""

import importlib.util
import logging

logger = logging.getLogger("replygraph")


class ReplyGraphError(Exception):
    """Bad input, a bad option or an unusable model. The message names the place and the cause."""


def require_extra(module: str, *, extra: str) -> None:
    """Say how to install an optional dependency that is missing."""
    try:
        found = importlib.util.find_spec(module) is not None
    except (ImportError, ValueError):
        found = False
    if not found:
        raise ReplyGraphError(
            f"this needs {module}, which comes with the '{extra}' extra, replygraph[{extra}]. "
            f'In the replygraph checkout, run: pip install ".[{extra}]"'
        )
