"""From the paths that a user names to the files to read, and the channels that they name."""

import io
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path, PurePath, PurePosixPath

from replygraph.errors import ReplyGraphError, logger
from replygraph.readers.content import Content
from replygraph.readers.near_misses import DISCORD_PACKAGE, is_own_page
from replygraph.readers.parquet_sets import set_of
from replygraph.readers.sources import (
    COMPRESSED_SUFFIXES,
    ZIP_SIGNATURES,
    Source,
    ZipArchive,
    first_bytes,
)

ANNOTATION_SUFFIX = ".annotation.txt"
_CORPUS_COPY = re.compile(r"\.(?:ascii|tok)\.txt$")
# zulip-archive writes % as a dot, so its topics in other scripts only look hidden.
_HIDDEN = re.compile(r"(?:^|/)(?:\.(?![0-9A-F]{2}[^/]*\.json$)|__MACOSX)")

# Companions are the files that come with an export and hold no messages.
_MEDIA = re.compile(
    r"(?i)\.(?:jpe?g|png|gif|webp|heic|svg|ico|tgs|mp[34]|m4a|mov|webm|3gp|opus|ogg|aac|amr|wav"
    r"|vcf|css|js|ttf|woff2?)$"
)
_SLACK_DAY = r"\d{4}-\d\d-\d\d\.json"
_DAY_FILE = re.compile(_SLACK_DAY)
_SLACK_DUMP = r"[CDG][A-Z0-9]{8,12}(?:-\d+\.\d+)?"  # slackdump names a file by its channel's id
_META_CHAT = r"message_\d+\.json"
_TELEGRAM_PAGE = re.compile(r"messages(\d*)\.html")
_SLACK_LISTS = (
    "channels|groups|dms|mpims|users|org_users|integration_logs|canvases|lists|content_flags"
    "|file_conversations|huddle_transcripts"
)
_TELEGRAM_FOLDERS = (
    "chats|contacts|files|photos|profile_pictures|round_video_messages|stickers|stories"
    "|video_files|voice_messages"
)
# A file that marks an export's folder, and the paths from that folder that belong to the export.
_EXPORTS = {
    re.compile(rf"(.*)/[^/]+/{_SLACK_DAY}"): re.compile(
        rf"(?:{_SLACK_LISTS})\.json|[^/]+/canvas_in_the_conversation\.json"
        r"|(?:__uploads|[^/]+/attachments)/.*"
    ),
    re.compile(r"(.*)/utterances\.jsonl?(?:\.\w+)?"): re.compile(
        r"(?:speakers|users|conversations|corpus|index)\.json|(?:info|vectors?)\.[^/]*|[^/]*-bin\.p"
    ),
    re.compile(r"(.*)/stream_index\.json"): re.compile(r"stream_index\.json"),
    re.compile(rf"(.*)/{_SLACK_DUMP}\.json"): re.compile(
        rf"(?:users|channels)\.json|{_SLACK_DUMP}/.*"
    ),
    re.compile(r"(.*)/result\.json"): re.compile(
        rf"(?:{_TELEGRAM_FOLDERS}|lists)/.*|(?:messages\d*|export_results)\.html"
    ),
    re.compile(r"(.*)/messages\.html"): re.compile(rf"(?!chats/)(?:{_TELEGRAM_FOLDERS})/.*"),
    re.compile(r"(.*)/export_results\.html"): re.compile(r"export_results\.html|lists/.*"),
    # Meta's download has hundreds of files that are not chats.
    re.compile(rf"(.*)/{_META_CHAT}"): re.compile(r"(?:photos|videos|audio|files|gifs)/.*"),
    re.compile(rf"(.*/messages)/[^/]+/[^/]+/{_META_CHAT}"): re.compile(rf"(?!.*/{_META_CHAT}$).*"),
    re.compile(rf"(.*)/your_\w+/messages/[^/]+/[^/]+/{_META_CHAT}"): re.compile(
        rf"(?!.*/{_META_CHAT}$)(?:your_\w+|\w+_information|apps_and_websites_\w+|connections"
        r"|preferences|files|media)/.*"
    ),
    re.compile(r"(.*)/group_info\.json"): re.compile(r"group_info\.json|File-[^/]*"),
    re.compile(r"(.*)/Groups/[^/]+/group_info\.json"): re.compile(r"Users/.*"),
    re.compile(r"(.*)/[^/]+/Groups/[^/]+/group_info\.json"): re.compile(r"archive_browser\.html"),
    re.compile(r"(.*)/messages\.json"): re.compile(r"(?:endpoints|invites)\.json|media/.*"),
    re.compile(r"(.*)/import\.jsonl"): re.compile(r"data/.*"),  # Mattermost's
    re.compile(r"(.*)/(?:_SUCCESS|_metadata|_common_metadata)"): re.compile(
        r"_SUCCESS|_(?:common_)?metadata"  # of a Parquet set
    ),
    re.compile(r"(.*)/export\.json"): re.compile(r"(?:images|files|videos|audio)/.*"),
    re.compile(r"(.*)/_chat\.txt"): re.compile(r"\d{8}-[^/]*"),
    # Android zips a chat under its own name, with its attachments.
    re.compile(r"(.*/([^/]*WhatsApp[^/]*?)(?: ?\(\d+\))?(?:\.zip)?)/\2\.txt"): re.compile(
        r"(?![^/]*WhatsApp[^/]*\.txt$)[^/]*"
    ),
    re.compile(r"(.*)/[^/]+\.(?:json|csv)_Files/.*"): re.compile(r"[^/]+\.(?:json|csv)_Files/.*"),
}
# What must stand in a marking file whose name anyone might use.
_MARKER_SIGNS = {
    _DAY_FILE: re.compile(r'"ts"\s*:|^\s*\[\s*\]'),
    re.compile(r"result\.json"): re.compile(r'"(?:messages|chats|about|personal_information)"\s*:'),
    re.compile(r"(?:messages|export_results)\.html"): re.compile(r'class="page_wrap'),
    re.compile(_META_CHAT): re.compile(r'"(?:participants|sender_name)"\s*:'),
    re.compile(r"messages\.json"): re.compile(r'"MessageList"\s*:'),  # Skype's
    re.compile(r"import\.jsonl"): re.compile(r'"type"\s*:\s*"version"'),
    re.compile(r"export\.json"): re.compile(r'"(?:room_name|origin_server_ts)"\s*:'),
}
_SIGN_CHARACTERS = 1 << 14
_DISCORD_PACKAGE_FILE = re.compile(r"(?i)(.*/messages/c?\d+)/(?:messages\.(?:json|csv))")

# The paths of daily logs.
_DATE = r"(?P<day>\d{4}-\d\d-\d\d|(?:19|20)\d{6})"
_DATE_NAME = re.compile(_DATE)
_CHANNEL_AND_DATE = [
    re.compile(rf"(?P<folder>.*)/(?P<channel>[^/]*#[^/]+)[_.-]{_DATE}"),  # older ZNC
    re.compile(r"(?P<folder>.*)/(?P<day>\d{4}/\d\d/\d\d)/(?P<channel>(?:#|%23)[^/]+)"),  # Ubuntu's
]
# What an app calls each of its exports. In a zip, the zip's name says more.
_STOCK_NAMES = ("_chat", "chat", "result", "export")


def find_sources(paths: Iterable[str | os.PathLike[str]]) -> tuple[list[Source], list[Path | None]]:
    """The files to read, and all files on disk that belong to the input (None: standard input)."""
    files: dict[object, Source] = {}
    for path in paths:
        for source in _expand(os.fspath(path)):
            source.given = os.fspath(path)
            files.setdefault(source.path and source.place, source)
    if not files:
        raise ReplyGraphError("no log among the inputs; name the log, not its annotation file")
    sources = []
    for file in _without_companions(list(files.values())):
        for source in _unzip(file):
            source.given = file.given
            sources.append(source)
    _put_pages_in_order(sources)
    _name_channels(sources)
    return sources, [file.path for file in files.values()]


def stem(path: PurePath) -> str:
    """A file's name without its suffix, nor that of its compression."""
    unpacked = path.stem if path.suffix in COMPRESSED_SUFFIXES else path.name
    return posixpath.splitext(unpacked)[0] or "default"


def _expand(name: str) -> Iterator[Source]:
    """The files behind one name that the user gave."""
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
    """A folder's or a zip's files, without a corpus's labels and its copies of a log."""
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
    """The files to read in a zip, or else the source itself."""
    if not first_bytes(source.blocks(again=True)).startswith(ZIP_SIGNATURES):
        return [source]
    file = source.file or io.BytesIO(source.read_whole(source.blocks(again=True)))
    archive = ZipArchive(source.name, file)
    if archive.is_document or (source.found_in_folder and not archive.files):
        return [source]
    members = [
        Source(path=source.path, archive=archive, member=member, found_in_folder=True)
        for member in sorted(archive.files)
        if not _HIDDEN.search(member)
    ]
    members = _without_companions(_logs(members, source.name, "zip"))
    archive.check_size(each.member for each in members)
    return members


def _without_companions(sources: Sequence[Source]) -> list[Source]:
    """Drop media, and exports' own lists and attachments.

    If nothing else is left, all stay, so that the error can say what they are.
    """
    places = [str(source.place) for source in sources]
    _refuse_discord_package(sources, places)
    rules: dict[str, set[re.Pattern[str]]] = {}
    everything = list(zip(sources, places, strict=True))
    # Slack's days come by the thousand, and mark no other export.
    undated = [each for each in everything if not _DAY_FILE.fullmatch(each[0].place.name)]
    for marker, rule in _EXPORTS.items():
        for source, place in everything if _SLACK_DAY in marker.pattern else undated:
            found = marker.fullmatch(place)
            if found and rule not in rules.get(found[1], ()) and _is_what_it_is_called(source):
                rules.setdefault(found[1], set()).add(rule)
    kept = [
        source
        for source, place in zip(sources, places, strict=True)
        if not (source.found_in_folder and _MEDIA.search(place)) and not _is_companion(place, rules)
    ]
    return kept or list(sources)


def _is_what_it_is_called(source: Source) -> bool:
    signs = (sign for name, sign in _MARKER_SIGNS.items() if name.fullmatch(source.place.name))
    sign = next(signs, None)
    return not sign or bool(sign.search(Content(source, again=True).peek(_SIGN_CHARACTERS)))


def _is_companion(place: str, rules: Mapping[str, set[re.Pattern[str]]]) -> bool:
    """Whether the rule of an export in a folder above it covers this file."""
    folder = place
    while rules and (folder := folder.rpartition("/")[0]):
        if folder in rules and any(r.fullmatch(place, len(folder) + 1) for r in rules[folder]):
            return True
    return False


def _refuse_discord_package(sources: Sequence[Source], places: Sequence[str]) -> None:
    """Up front, since its many other files would each get a warning or a wrong reading."""
    known = set(places)
    for source, place in zip(sources, places, strict=True):
        found = _DISCORD_PACKAGE_FILE.fullmatch(place)
        if found and posixpath.join(found[1], "channel.json") in known:
            raise ReplyGraphError(f"{source.name}: {DISCORD_PACKAGE}")


def _put_pages_in_order(sources: list[Source]) -> None:
    """By their names, Telegram's messages10.html would come before messages2.html."""
    chats: dict[PurePosixPath, list[tuple[int, int]]] = {}
    for at, source in enumerate(sources):
        if page := _TELEGRAM_PAGE.fullmatch(source.place.name):
            chats.setdefault(source.place.parent, []).append((int(page[1][:9] or 1), at))
    for pages in chats.values():
        ordered = [sources[at] for _, at in sorted(pages)]
        for (_, at), source in zip(pages, ordered, strict=True):
            sources[at] = source


def _name_channels(sources: Sequence[Source]) -> None:
    """Make one channel of daily logs or of a table's parts, and keep apart chats of one name."""
    chats = [_name_alone(source) for source in sources]
    tables = [set_of(source.place) for source in sources]
    parts = Counter(tables)
    for index, (source, table) in enumerate(zip(sources, tables, strict=True)):
        if table and (source.found_in_folder or parts[table] > 1):
            is_file_like = table.suffix in (".parquet", ".zip")
            source.channel = stem(table) if is_file_like else table.name or "default"
            chats[index] = table
    days = Counter(zip(chats, (source.day for source in sources), strict=True))
    files = Counter(chats)
    for index, (source, chat) in enumerate(zip(sources, chats, strict=True)):
        if source.day and (source.found_in_folder or files[chat] > 1):
            prefix = source.day if days[chat, source.day] == 1 else source.place.name
            source.channel, source.id_prefix = _folder_name(source, chat), f"{prefix}:"
        elif source.day:
            chats[index] = source.place

    namesakes: dict[str, set[PurePosixPath]] = {}
    for source, chat in zip(sources, chats, strict=True):
        namesakes.setdefault(source.channel, set()).add(chat)
    names = {channel: _distinct_names(channel, group) for channel, group in namesakes.items()}
    for source, chat in zip(sources, chats, strict=True):
        source.channel = names[source.channel][chat]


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
    """Tell chats of one name apart by as much of their paths as it takes."""
    if len(places) == 1:
        return dict.fromkeys(places, channel)
    root = posixpath.commonpath([str(place.parent) for place in places])
    paths = {place: place.relative_to(root) for place in places}
    short = {place: str(path.parent / channel) for place, path in paths.items()}
    if len(set(short.values())) == len(places):
        return short
    return {place: str(path) for place, path in paths.items()}
