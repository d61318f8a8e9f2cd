"""TwitchDownloader's JSON: the chat of one video."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from replygraph.messages import Message, Period
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Scalar, id_of, to_struct
from replygraph.readers.field_tables import FieldTable, Rule
from replygraph.readers.json_documents import Header, with_header
from replygraph.times import moment_of

# Notices of subscriptions and raids are ordinary comments, known only by their words.
_NOTICE_AFTER_NAME = re.compile(
    r" (?:subscribed (?:with (?:Twitch )?Prime|at Tier \d)|gifted (?:a|\d+ months of) Tier \d"
    r"|is gifting \d+ Tier|is continuing the Gift Sub|is paying forward the Gift"
    r"|converted from a (?:Prime|Tier \d) sub|watched \d+ consecutive streams)"
)
_NAMELESS_NOTICE = re.compile(
    r"\d+ raiders? from \S+ ha(?:ve|s) joined!|An anonymous user (?:gifted a|is gifting \d+) Tier"
)


class _Named(Struct):
    """The streamer or the video."""

    id: Scalar = None
    name: str | None = None
    title: str | None = None


class _Header(Struct):
    streamer: _Named | None = None
    video: _Named | None = None


def _text(message: Mapping[str, Any]) -> str:
    pieces = message.get("fragments") or ()
    return message.get("body") or "".join(piece.get("text") or "" for piece in pieces)


def _kind(message: Mapping[str, Any] | None, user: Mapping[str, Any] | None) -> str | None:
    text = _text(message or {})
    for name in (user.get("display_name"), user.get("name")) if user else ():
        if name and text.startswith(name) and _NOTICE_AFTER_NAME.match(text, len(name)):
            return "system"
    return "system" if _NAMELESS_NOTICE.match(text) else None


_TABLE = FieldTable(
    "a Twitch comment",
    {
        "channel": "content_id",
        "id": "_id",
        "author": "commenter.display_name | commenter.name",
        "author_id": "commenter._id",
        "handle": "commenter.name",
        "time": "created_at | content_offset_seconds",
        "kind": Rule(_kind, "message", "commenter"),
        "text": Rule(_text, "message"),
        "meta.content_offset_seconds": "content_offset_seconds",
    },
    at_mentions=True,
)


def recognises(content: Content) -> bool:
    outline = content.json
    has_header = "streamer" in outline.top and ("video" in outline.top or outline.key == "comments")
    return (has_header and "text" not in outline.top) or outline.has("commenter", "message", "_id")


def read(content: Content) -> Iterator[Located]:
    usual_key = "comments" if "streamer" in content.json.top else None
    video = content.json.top.get("video")
    found = with_header(content, ("streamer", "video"), usual_key, schema=_TABLE.schema)
    first = last = None
    for last in _TABLE.read(content, found, _channel):
        first = first or last
        yield last
    if first and last and isinstance(video, dict) and (period := _period(video, first[1], last[1])):
        content.context.periods.append(period)


def _period(video: Mapping[str, Any], first: Message, last: Message) -> Period | None:
    """The period that the export covers.

    The file gives it in seconds of the video. The comments at its ends tie those to dates.
    """
    bounds = []
    for key, message in (("start", first), ("end", last)):
        match moment_of(message.time), video.get(key), message.meta.get("content_offset_seconds"):
            case ("date", seconds), float(bound) | int(bound), float(offset) | int(offset):
                bounds.append(seconds - offset + bound)
    if len(bounds) < 2 or first.channel != last.channel:
        return None
    return Period(str(first.channel), bounds[0] + 1, bounds[1] - 1)  # offsets are rounded


def _channel(content: Content, given: Header, stated: str | None) -> str:
    header = to_struct(given, _Header, "a Twitch chat")
    streamer, video = header.streamer or _Named(), header.video or _Named()
    key = id_of(video.id or stated)
    name = "/".join(filter(None, (streamer.name, video.title or key))) or content.source.channel
    return content.context.channel(("twitch", key or content.source.name), name, key or "Twitch")
