"""The resume directory: a folder beside the output where finished parts wait for the rest.

A run that was interrupted leaves it behind, and the same command then goes on from there.
"""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from replygraph.errors import ReplyGraphError, logger
from replygraph.files import failure_named, remove_drafts, write_file
from replygraph.linking.known import Link

_LOCK = "lock"


class ResumeDirectory:
    """Its files' names begin with a hash of all that they depend on, which `begin` states."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._run = folder, ""

    def begin(self, run: str) -> None:
        self._run = run
        with failure_named(self.folder):
            for name in self.names():
                if not name.startswith(run):
                    (self.folder / name).unlink()
        if finished := len(self.names()):
            logger.info("going on from %d finished parts of an interrupted run", finished)

    def names(self) -> list[str]:
        return [name for name in os.listdir(self.folder) if name != _LOCK]

    def file(self, number: int) -> Path:
        return self.folder / f"{self._run}-{number}.jsonl"

    def has_lines(self, number: int, count: int) -> bool:
        """Whether the part is finished. A power cut may have left its file short."""
        with suppress(OSError):
            return self.file(number).read_bytes().count(b"\n") == count
        return False

    def links(self, number: int) -> list[Link] | None:
        """Those of a long channel's block. None where they are missing or damaged."""
        with suppress(OSError, ValueError, msgspec.ValidationError):
            return msgspec.convert(json.loads(self._links_file(number).read_bytes()), list[Link])
        return None

    def keep_links(self, number: int, links: Sequence[Link]) -> None:
        write_file(self._links_file(number), json.dumps(links).encode())

    def _links_file(self, number: int) -> Path:
        return self.folder / f"{self._run}-{number}.links"


@contextmanager
def resume_directory(output: Path | None) -> Iterator[ResumeDirectory | None]:
    """None where the output is a pipe or a device. The folder goes once the output is whole."""
    if output is None or (output.exists() and not (output.is_file() or output.is_dir())):
        yield None
        return
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(output))
    resume = ResumeDirectory(target.with_name(f".{target.name[:100]}.parts"))
    lock = FileLock(resume.folder / _LOCK)
    with failure_named(output):
        resume.folder.mkdir(mode=0o700, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise ReplyGraphError(f"{output}: another run is writing it") from None
        remove_drafts(target)
    is_spent = False
    try:
        yield resume
        is_spent = True
    except ReplyGraphError as error:
        if resume.names():
            raise ReplyGraphError(
                f"{error}. The same command goes on from the finished parts in {resume.folder}"
            ) from None
        raise
    finally:
        is_spent = is_spent or not resume.names()
        lock.release()
        if is_spent:
            shutil.rmtree(resume.folder, ignore_errors=True)
