"""The channel, and for a daily log the date, that a file's name and place give it."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from pathlib import PurePath, PurePosixPath

from replygraph.readers.source import Source
from replygraph.readers.unpacking import SUFFIXES

_DATE = r"(?P<day>\d{4}-\d\d-\d\d|(?:19|20)\d{6})"
_DATE_NAME = re.compile(_DATE)
_CHANNEL_AND_DATE = [
    re.compile(rf"(?P<folder>.*)/(?P<channel>[^/]*#[^/]+)[_.-]{_DATE}"),  # older ZNC
    re.compile(r"(?P<folder>.*)/(?P<day>\d{4}/\d\d/\d\d)/(?P<channel>(?:#|%23)[^/]+)"),  # Ubuntu's
]
# What an app calls each of its exports. In a zip, the zip's name says more.
_STOCK_NAMES = ("_chat", "chat", "result", "export")


def stem(path: PurePath) -> str:
    unpacked = path.stem if path.suffix in SUFFIXES else path.name
    return posixpath.splitext(unpacked)[0] or "default"


def name_channels(sources: Sequence[Source]) -> None:
    """Make one channel of a folder's daily logs, and keep apart chats with the same name."""
    homes = [_name_alone(source) for source in sources]
    days = Counter(zip(homes, (source.day for source in sources), strict=True))
    files = Counter(homes)
    for index, (source, home) in enumerate(zip(sources, homes, strict=True)):
        if source.day and (source.found_in_folder or files[home] > 1):
            prefix = source.day if days[home, source.day] == 1 else source.place.name
            source.channel, source.id_prefix = _folder_name(source, home), f"{prefix}:"
        elif source.day:
            homes[index] = source.place

    namesakes: dict[str, set[PurePosixPath]] = {}
    for source, home in zip(sources, homes, strict=True):
        namesakes.setdefault(source.channel, set()).add(home)
    names = {channel: _distinct_names(channel, group) for channel, group in namesakes.items()}
    for source, home in zip(sources, homes, strict=True):
        source.channel = names[source.channel][home]


def _name_alone(source: Source) -> PurePosixPath:
    """Sets its channel and day, and gives the place of its chat: the file, or its days' folder."""
    place = source.place
    source.channel = name = stem(place)
    if _DATE_NAME.fullmatch(name):
        source.day = _day(name)
        return place.parent if source.day else place
    for pattern in _CHANNEL_AND_DATE:
        if (found := pattern.fullmatch(f"{place.parent}/{name}")) and _day(found["day"]):
            source.day = _day(found["day"])
            return PurePosixPath("/", found["folder"], found["channel"].replace("%23", "#"))
    if name in _STOCK_NAMES and (source.archive or "WhatsApp" in place.parent.name):
        source.channel = _folder_name(source, place.parent)
        return place.parent
    return place


def _folder_name(source: Source, folder: PurePosixPath) -> str:
    is_zip = source.archive and "/" not in source.member and folder == source.place.parent
    return stem(folder) if is_zip else folder.name or "default"


def _day(text: str) -> str | None:
    try:
        return date.fromisoformat(text.replace("/", "-")).isoformat()
    except ValueError:
        return None


def _distinct_names(channel: str, places: set[PurePosixPath]) -> dict[PurePosixPath, str]:
    if len(places) == 1:
        return dict.fromkeys(places, channel)
    root = posixpath.commonpath([str(place.parent) for place in places])
    paths = {place: place.relative_to(root) for place in places}
    short = {place: str(path.parent / channel) for place, path in paths.items()}
    if len(set(short.values())) == len(places):
        return short
    return {place: str(path) for place, path in paths.items()}
