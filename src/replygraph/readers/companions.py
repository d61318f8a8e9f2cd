"""The files that come with an export and are no chats: its lists, attachments and media."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from replygraph.errors import ReplyGraphError
from replygraph.readers.content import Content
from replygraph.readers.near_misses import DISCORD_PACKAGE
from replygraph.readers.source import Source

_MEDIA = re.compile(
    r"(?i)\.(?:jpe?g|png|gif|webp|heic|svg|ico|tgs|mp[34]|m4a|mov|webm|3gp|opus|ogg|aac|amr|wav"
    r"|vcf|css|js|ttf|woff2?)$"
)
_SLACK_DAY = r"\d{4}-\d\d-\d\d\.json"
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
    re.compile(r"(.*)/result\.json"): re.compile(rf"(?:{_TELEGRAM_FOLDERS})/.*"),
    re.compile(r"(.*)/export\.json"): re.compile(r"(?:images|files|videos|audio)/.*"),
    re.compile(r"(.*)/_chat\.txt"): re.compile(r"\d{8}-[^/]*"),
    # Android zips a chat under its own name, with its attachments.
    re.compile(r"(.*/([^/]*WhatsApp[^/]*?)(?: ?\(\d+\))?(?:\.zip)?)/\2\.txt"): re.compile(
        r"(?![^/]*WhatsApp[^/]*\.txt$)[^/]*"
    ),
    re.compile(r"(.*)/[^/]+\.(?:json|csv)_Files/.*"): re.compile(r"[^/]+\.(?:json|csv)_Files/.*"),
}
# What must stand in a marking file whose name anyone might use.
_SIGNS = {
    re.compile(_SLACK_DAY): re.compile(r'"ts"\s*:|^\s*\[\s*\]'),
    re.compile(r"result\.json"): re.compile(r'"(?:messages|chats|about|personal_information)"\s*:'),
    re.compile(r"export\.json"): re.compile(r'"(?:room_name|origin_server_ts)"\s*:'),
}
_SAMPLE = 1 << 14
_PACKAGE_FILE = re.compile(r"(?i)(.*/messages/c?\d+)/(?:messages\.(?:json|csv))")


def without_companions(sources: Sequence[Source]) -> list[Source]:
    """If nothing else is left, all stay, so that the error can say what they are."""
    places = [str(source.place) for source in sources]
    _refuse_discord_package(sources, places)
    rules: dict[str, set[re.Pattern[str]]] = {}
    for marker, rule in _EXPORTS.items():
        for source, found in zip(sources, map(marker.fullmatch, places), strict=True):
            if found and rule not in rules.get(found[1], ()) and _is_what_it_is_called(source):
                rules.setdefault(found[1], set()).add(rule)
    kept = [
        source
        for source, place in zip(sources, places, strict=True)
        if not (source.found_in_folder and _MEDIA.search(place)) and not any(_claims(place, rules))
    ]
    return kept or list(sources)


def _is_what_it_is_called(source: Source) -> bool:
    signs = (sign for name, sign in _SIGNS.items() if name.fullmatch(source.place.name))
    sign = next(signs, None)
    return not sign or bool(sign.search(Content(source, again=True).peek(_SAMPLE)))


def _claims(place: str, rules: Mapping[str, set[re.Pattern[str]]]) -> Iterator[object]:
    folder = place
    while rules and (folder := folder.rpartition("/")[0]):
        yield from (rule.fullmatch(place, len(folder) + 1) for rule in rules.get(folder, ()))


def _refuse_discord_package(sources: Sequence[Source], places: Sequence[str]) -> None:
    """Up front, since its many other files would each get a warning or a wrong reading."""
    known = set(places)
    for source, place in zip(sources, places, strict=True):
        if (found := _PACKAGE_FILE.fullmatch(place)) and (
            posixpath.join(found[1], "channel.json") in known
        ):
            raise ReplyGraphError(f"{source.name}: {DISCORD_PACKAGE}")
