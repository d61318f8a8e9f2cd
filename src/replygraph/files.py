"""Writing a file so that its name never stands for half of it."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from replygraph.errors import ReplyGraphError


@contextmanager
def complete_or_nothing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file only once all of it is written."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ReplyGraphError(f"{path}: cannot write: {error.strerror or error}") from None


def write_file(path: Path, content: bytes) -> None:
    with complete_or_nothing(path) as stream:
        stream.write(content)
