"""Atomic writes: a file or a folder is complete under its name, or is not there at all.

It is written as a draft, under a hidden name beside its own, and then renamed.
"""

import glob
import os
import re
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from replygraph.errors import ReplyGraphError

_DRAFT = re.compile(r"\..*\.[0-9a-f]{8}\.part")
_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def write_file(path: Path, content: bytes) -> None:
    """Like `Path.write_bytes`, but atomic."""
    with atomic_file(path) as stream:
        stream.write(content)


@contextmanager
def atomic_file(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file only once all of it is on the disk.

    A `private` file is open to its owner alone. Another keeps the mode of the one that it replaces.
    """
    with cleanup_on_termination(), failure_named(path):
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(_draft_name(target))
        try:
            opener = partial(os.open, mode=0o600 if private else 0o666)
            with open(draft, "xb", opener=opener) as stream:
                if target.exists() and not private:
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """A draft whose files reach the folder once all are written. The folder's other files stay."""
    with cleanup_on_termination(), failure_named(folder):
        target = Path(os.path.realpath(folder))
        # A folder that exists may be a mount point or the working directory, so it is not renamed.
        exists = target.exists()
        draft = (target if exists else target.parent) / _draft_name(target)
        try:
            draft.mkdir()
            yield draft
            for file in draft.iterdir():
                with file.open("r+b") as stream:
                    os.fsync(stream.fileno())
            if exists:
                _move_files(draft, target)
            else:
                draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def cleanup_on_termination() -> Iterator[None]:
    """SIGTERM and SIGHUP still end the process, but only after the `finally` blocks inside.

    A signal that the program handles or ignores, as under nohup, is left alone.
    """
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        if not received:  # a second one must not cut the clean-up short
            received.append(number)
            raise SystemExit(128 + number)

    handled = []
    if threading.current_thread() is threading.main_thread():  # no other may set handlers
        handled = [each for each in _TERMINATIONS if signal.getsignal(each) == signal.SIG_DFL]
    try:
        for each in handled:
            signal.signal(each, unwind)
        yield
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def failure_named(path: Path) -> Iterator[None]:
    """Turn an OSError into a ReplyGraphError that names the path."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ReplyGraphError(f"{path}: cannot write: {error.strerror or error}") from None


def is_draft(name: str) -> bool:
    """Whether this is the name of a draft, such as a killed run leaves behind."""
    return _DRAFT.fullmatch(name) is not None


def remove_drafts(target: Path) -> None:
    """Remove the drafts that killed runs left of a file. No other run may be writing it."""
    for draft in target.parent.glob(f".{glob.escape(target.name[:100])}.????????.part"):
        if is_draft(draft.name) and draft.is_file():
            draft.unlink()


def _move_files(draft: Path, target: Path) -> None:
    """Move all of a draft's files or none. The old ones leave first, so that the two never mix."""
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
