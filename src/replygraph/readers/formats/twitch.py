"""TwitchDownloader's JSON: the chat of one video."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, field

from replygraph.messages import Message, Period, new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import Roster, Scalar, as_mentions, filled_fields, id_of, to_struct
from replygraph.readers.json_documents import with_header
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
    """The streamer, the video or a commenter."""

    id: Scalar = None
    own_id: Scalar = field(default=None, name="_id")
    name: str | None = None
    display_name: str | None = None
    title: str | None = None


class _Header(Struct):
    streamer: _Named | None = None
    video: _Named | None = None


class _Fragment(Struct):
    text: str | None = None


class _Body(Struct):
    body: str | None = None
    fragments: list[_Fragment] | None = None


class _Comment(Struct):
    id: Scalar = field(default=None, name="_id")
    content_id: Scalar = None
    created_at: str | None = None
    content_offset_seconds: Scalar = None
    commenter: _Named | None = None
    message: _Body | None = None


def recognises(content: Content) -> bool:
    outline = content.json
    has_header = "streamer" in outline.top and ("video" in outline.top or outline.key == "comments")
    return (has_header and "text" not in outline.top) or outline.has("commenter", "message", "_id")


def read(content: Content) -> Iterator[Located]:
    roster = Roster()
    channel = last_header = None
    ends: list[Message] = []  # the first and the last
    usual_key = "comments" if "streamer" in content.json.top else None
    for header, given in with_header(content, ("streamer", "video"), usual_key):
        comment = to_struct(given, _Comment, "a Twitch comment")
        if header is not last_header:
            channel, last_header = _channel(content, header, comment), header
        user, body = comment.commenter or _Named(), comment.message or _Body()
        text = body.body or "".join(fragment.text or "" for fragment in body.fragments or ())
        author, identity = user.display_name or user.name, id_of(user.own_id)
        if author:
            roster.add(identity or author, user.name, author)
        time = comment.created_at or comment.content_offset_seconds
        message = new_message(
            channel=channel,
            id=id_of(comment.id),
            author=author,
            author_id=identity,
            time=None if time is None else parse_time(time),
            kind="system" if _is_notice(text, user) else "message",
            text=text,
            mentions=as_mentions(roster.mentioned(text)),
            meta=filled_fields(given, ("content_offset_seconds",)),
        )
        ends = [ends[0] if ends else message, message]
        yield content.line, message
    if ends and last_header and (period := _period(last_header.get("video") or {}, *ends)):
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


def _channel(content: Content, given: Mapping[str, Any], comment: _Comment) -> str:
    header = to_struct(given, _Header, "a Twitch chat")
    streamer, video = header.streamer or _Named(), header.video or _Named()
    key = id_of(video.id or comment.content_id)
    name = "/".join(filter(None, (streamer.name, video.title or key))) or content.source.channel
    return content.context.channel(("twitch", key or content.source.name), name, key or "Twitch")


def _is_notice(text: str, user: _Named) -> bool:
    names = [name for name in (user.display_name, user.name) if name and text.startswith(name)]
    return bool(_NAMELESS_NOTICE.match(text)) or any(
        _NOTICE_AFTER_NAME.match(text, len(n)) for n in names
    )
