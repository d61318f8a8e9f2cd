"""The folder beside the output in which finished parts wait, also for a run that takes over."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from replygraph.errors import ReplyGraphError, logger
from replygraph.files import failure_named, remove_drafts, write_file
from replygraph.linking.known import Link
from replygraph.messages import Alternative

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
        """A file that a power cut has cut short has not."""
        with suppress(OSError):
            return self.file(number).read_bytes().count(b"\n") == count
        return False

    def links(self, number: int) -> list[Link] | None:
        with suppress(OSError, ValueError, TypeError):
            return [_link(*each) for each in json.loads(self._links_file(number).read_bytes())]
        return None

    def keep_links(self, number: int, links: Sequence[Link]) -> None:
        write_file(self._links_file(number), json.dumps(links).encode())

    def _links_file(self, number: int) -> Path:
        return self.folder / f"{self._run}-{number}.links"


def _link(
    parent: int,
    reply_to: list[str] | None,
    thread: str,
    confidence: float | None,
    inferred: list[str],
    alternatives: list[tuple[list[str], float]] | None,
) -> Link:
    others = tuple(Alternative(tuple(ids), share) for ids, share in alternatives or ())
    return Link(
        *(parent, None if reply_to is None else tuple(reply_to), thread, confidence),
        tuple(inferred),
        None if alternatives is None else others,
    )


@contextmanager
def resume_directory(output: Path | None) -> Iterator[ResumeDirectory | None]:
    """None where the output is a pipe or a device. The folder goes once the output is whole."""
    if output is None or (output.exists() and not (output.is_file() or output.is_dir())):
        yield None
        return
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(output))
    shelf = ResumeDirectory(target.with_name(f".{target.name[:100]}.parts"))
    lock = FileLock(shelf.folder / _LOCK)
    with failure_named(output):
        shelf.folder.mkdir(mode=0o700, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise ReplyGraphError(f"{output}: another run is writing it") from None
        remove_drafts(target)
    is_spent = False
    try:
        yield shelf
        is_spent = True
    except ReplyGraphError as error:
        if shelf.names():
            raise ReplyGraphError(
                f"{error}. The same command goes on from the finished parts in {shelf.folder}"
            ) from None
        raise
    finally:
        is_spent = is_spent or not shelf.names()
        lock.release()
        if is_spent:
            shutil.rmtree(shelf.folder, ignore_errors=True)
