"""From the paths that a user names to the files to read."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from replygraph.errors import ReplyGraphError, logger
from replygraph.readers.archives import Archive, is_zip
from replygraph.readers.companions import without_companions
from replygraph.readers.default_channels import name_channels
from replygraph.readers.near_misses import is_own_page
from replygraph.readers.source import Source, first_bytes

ANNOTATION_SUFFIX = ".annotation.txt"
_CORPUS_COPY = re.compile(r"\.(?:ascii|tok)\.txt$")
# zulip-archive writes % as a dot, so its topics in other scripts only look hidden.
_HIDDEN = re.compile(r"(?:^|/)(?:\.(?![0-9A-F]{2}[^/]*\.json$)|__MACOSX)")


def find_sources(paths: Iterable[str | os.PathLike[str]]) -> tuple[list[Source], list[Path | None]]:
    """What to read, and all the files on disk that belong to the input."""
    files: dict[object, Source] = {}
    for path in paths:
        for source in _expand(os.fspath(path)):
            source.given = os.fspath(path)
            files.setdefault(source.path and source.place, source)
    if not files:
        raise ReplyGraphError("no log among the inputs; name the log, not its annotation file")
    sources = []
    for file in without_companions(list(files.values())):
        for source in _unzip(file):
            source.given = file.given
            sources.append(source)
    name_channels(sources)
    return sources, [file.path for file in files.values()]


def _expand(name: str) -> Iterator[Source]:
    path = Path(name)
    if name == "-":
        yield Source(path=None)
    elif not name or not os.path.exists(path):
        raise ReplyGraphError(f"{name:.200}: no such file or folder")
    elif path.is_dir():
        found = [Source(path=file, found_in_folder=True) for file in sorted(_files_in(path))]
        # `view .` leaves its page in the folder, and may write it anew.
        yield from _logs([each for each in found if not is_own_page(each)], name, "folder")
    elif path.name.endswith(ANNOTATION_SUFFIX):
        logger.warning("%s: skipped: it holds a log's labels, not messages", name)
    else:
        yield Source(path=path)


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _HIDDEN.match(name)]
        files = (os.path.join(parent, name) for name in names if not _HIDDEN.match(name))
        yield from map(Path, filter(os.path.isfile, files))


def _logs(found: Sequence[Source], name: str, kind: str) -> list[Source]:
    logs = [source for source in found if not source.name.endswith(ANNOTATION_SUFFIX)]
    if not logs:
        raise ReplyGraphError(f"{name}: the {kind} has no files to read")
    # The IRC corpus ships each log three times: raw, in ASCII, and tokenised.
    raw = {source.name for source in logs if source.name.endswith(".raw.txt")}
    kept = [s for s in logs if s.name in raw or _CORPUS_COPY.sub(".raw.txt", s.name) not in raw]
    if len(kept) < len(logs):
        logger.warning("%s: skipped %d copies of its .raw.txt logs", name, len(logs) - len(kept))
    return kept


def _unzip(source: Source) -> list[Source]:
    if not is_zip(first_bytes(source.blocks(again=True))):
        return [source]
    file = source.file or io.BytesIO(source.held(source.blocks(again=True)))
    archive = Archive(source.name, file)
    if archive.is_document or (source.found_in_folder and not archive.files):
        return [source]
    members = [
        Source(path=source.path, archive=archive, member=member, found_in_folder=True)
        for member in sorted(archive.files)
        if not _HIDDEN.search(member)
    ]
    members = without_companions(_logs(members, source.name, "zip"))
    archive.check_size(each.member for each in members)
    return members
