"""Writing a file or a folder so that its name never stands for half of it."""

import glob
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from replygraph.errors import ReplyGraphError

_DRAFT = re.compile(r"\..*\.[0-9a-f]{8}\.part")


@contextmanager
def complete_or_nothing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file only once all of it is written."""
    with failure_named(path):
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(_draft_name(target))
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    with complete_or_nothing(path) as stream:
        stream.write(content)


@contextmanager
def all_files_or_none(folder: Path) -> Iterator[Path]:
    """A draft whose files reach the folder once all are written. The folder's other files stay."""
    with failure_named(folder):
        target = Path(os.path.realpath(folder))
        # A folder that exists may be a mount point or the working directory, so it is not renamed.
        exists = target.exists()
        draft = (target if exists else target.parent) / _draft_name(target)
        draft.mkdir()
        try:
            yield draft
            if exists:
                _move_files(draft, target)
            else:
                draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def is_draft(name: str) -> bool:
    """Whether this is what a killed run leaves behind."""
    return _DRAFT.fullmatch(name) is not None


def remove_drafts(target: Path) -> None:
    """Those of killed runs. The caller knows that no other is writing this file."""
    for draft in target.parent.glob(f".{glob.escape(target.name[:100])}.????????.part"):
        if is_draft(draft.name) and draft.is_file():
            draft.unlink()


def _move_files(draft: Path, target: Path) -> None:
    """All old files leave before a new one comes, so that the two never mix."""
    names = sorted(os.listdir(draft))
    old = draft / _draft_name(target)
    old.mkdir()
    moves = [(target / name, old / name) for name in names if (target / name).is_file()]
    moves += [(draft / name, target / name) for name in names]
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.replace(source)
        raise


def _draft_name(target: Path) -> str:
    return f".{target.name[:100]}.{secrets.token_hex(4)}.part"


@contextmanager
def failure_named(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ReplyGraphError(f"{path}: cannot write: {error.strerror or error}") from None
