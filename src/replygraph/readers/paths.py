"""From the paths that a user names to the files to read, each with its default channel."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from replygraph.errors import ReplyGraphError, logger
from replygraph.readers.source import Source

ANNOTATION_SUFFIX = ".annotation.txt"
_CORPUS_COPY = re.compile(r"\.(?:ascii|tok)\.txt$")
_DATE_NAME = re.compile(r"\d{4}-\d\d-\d\d|(?:19|20)\d{6}")


def find_sources(paths: Iterable[str | os.PathLike[str]]) -> list[Source]:
    sources: dict[str, Source] = {}
    for path in paths:
        for source in _expand(os.fspath(path)):
            sources.setdefault(os.path.abspath(source.name), source)
    if not sources:
        raise ReplyGraphError("no log among the inputs; name the log, not its annotation file")
    return _name_channels(list(sources.values()))


def _expand(name: str) -> Iterator[Source]:
    path = Path(name)
    if name == "-":
        yield Source(path=None, channel="default")
    elif not name or not os.path.exists(path):
        raise ReplyGraphError(f"{name:.200}: no such file or folder")
    elif path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if _is_log(file, path)]
        if not files:
            raise ReplyGraphError(f"{name}: the folder has no files to read")
        if copies := {file for file in files if _is_corpus_copy(file)}:
            logger.warning("%s: skipped %d copies of its .raw.txt logs", name, len(copies))
        yield from (_source(file, found_in_folder=True) for file in files if file not in copies)
    elif path.name.endswith(ANNOTATION_SUFFIX):
        logger.warning("%s: skipped: it holds a log's labels, not messages", name)
    else:
        yield _source(path, found_in_folder=False)


def _is_log(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
    return file.is_file() and not hidden and not file.name.endswith(ANNOTATION_SUFFIX)


def _is_corpus_copy(file: Path) -> bool:
    """The IRC corpus ships each log three times: raw, in ASCII, and tokenised."""
    raw = _CORPUS_COPY.sub(".raw.txt", file.name)
    return raw != file.name and file.with_name(raw).exists()


def unpacked_name(path: Path) -> str:
    return path.name.removesuffix(".gz").removesuffix(".bz2")


def _source(path: Path, *, found_in_folder: bool) -> Source:
    stem = Path(unpacked_name(path)).stem or "default"
    return Source(path=path, channel=stem, day=_day(stem), found_in_folder=found_in_folder)


def _day(stem: str) -> str | None:
    try:
        return date.fromisoformat(stem).isoformat() if _DATE_NAME.fullmatch(stem) else None
    except ValueError:
        return None


def _name_channels(sources: list[Source]) -> list[Source]:
    """Make one channel of a folder's daily logs, and keep apart chats with the same name."""
    places = [Path(os.path.abspath(source.name)) for source in sources]
    days = Counter(place.parent for s, place in zip(sources, places, strict=True) if s.day)
    same_day = Counter((place.parent, s.day) for s, place in zip(sources, places, strict=True))
    for index, (source, place) in enumerate(zip(sources, places, strict=True)):
        if source.day and (source.found_in_folder or days[place.parent] > 1):
            prefix = source.day if same_day[place.parent, source.day] == 1 else place.name
            places[index] = place.parent
            channel = place.parent.name or "default"
            sources[index] = replace(source, channel=channel, id_prefix=f"{prefix}:")

    namesakes: dict[str, set[Path]] = {}
    for source, place in zip(sources, places, strict=True):
        namesakes.setdefault(source.channel, set()).add(place)
    names = {
        place: name
        for channel, group in namesakes.items()
        for place, name in _distinct_names(channel, group).items()
    }
    return [replace(s, channel=names[place]) for s, place in zip(sources, places, strict=True)]


def _distinct_names(channel: str, places: set[Path]) -> dict[Path, str]:
    if len(places) == 1:
        return dict.fromkeys(places, channel)
    root = os.path.commonpath([place.parent for place in places])
    paths = {place: place.relative_to(root) for place in places}
    short = {place: (path.parent / channel).as_posix() for place, path in paths.items()}
    if len(set(short.values())) == len(places):
        return short
    return {place: path.as_posix() for place, path in paths.items()}
