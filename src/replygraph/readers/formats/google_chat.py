"""Google Chat, from Google Takeout: a folder for each space or direct chat, with messages.json."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from replygraph.messages import fill_in
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import to_struct
from replygraph.readers.field_tables import FieldTable, Rule
from replygraph.readers.json_documents import Cursor, Header, with_header
from replygraph.readers.long_dates import long_time
from replygraph.times import Time


class _Member(Struct):
    name: str = ""


class _Group(Struct):
    name: str | None = None
    members: list[_Member] = []


def _time(text: str) -> Time:
    try:
        return long_time(text) or parse_time(text)
    except ValueError:
        raise ValueError(
            f"the date {text!r:.70} cannot be read; set the Google account's language to English "
            "and export again"
        ) from None


_TABLE = FieldTable(
    "a Google Chat message",
    {
        "skip": Rule(lambda state: state == "DELETED", "message_state"),
        "id": "message_id",
        "author": "creator.name | creator.email",
        "author_id": "creator.email",
        "time": Rule(
            _time, "created_date | previous_message_versions.0.created_date | updated_date"
        ),
        "text": "text",
        "thread": "topic_id",
        "meta.attachments": "attached_files.*.export_name | attached_files.*.original_name",
        "meta.reactions": "reactions",
        "meta.bot": Rule(lambda kind: kind == "Bot", "creator.user_type"),
        "meta.edited": Rule(bool, "updated_date"),
        "meta.quote": "quoted_message_metadata.text",
        "meta.quoted_author": "quoted_message_metadata.creator.name",
    },
    at_mentions=True,
)


def recognises(content: Content) -> bool:
    outline = content.json
    is_posted = any(isinstance(each.get("creator"), dict) for each in outline.records)
    has_date = outline.has("creator", "created_date") or outline.has("creator", "topic_id")
    return (is_posted and has_date) or outline.has("deletion_metadata", "topic_id")


def read(content: Content) -> Iterator[Located]:
    """It is read whole: only later messages show whether a post became a thread."""
    items = list(_TABLE.read(content, with_header(content, (), schema=_TABLE.schema), _channel))
    # Every post has a topic, also in a direct chat. One that is alone in it may answer anything.
    sizes = Counter(message.thread for _, message in items)
    for _, message in items:
        if sizes[message.thread] == 1:
            fill_in(message, "thread", None)
    if any("quote" in message.meta for _, message in items):
        _link_quotes(items)
    return iter(items)


def _link_quotes(items: Sequence[Located]) -> None:
    """A quotation has no id. Its parent is the latest message with that author and text."""
    latest: dict[tuple[str, str], str] = {}
    for _, message in items:
        quoted = str(message.meta.get("quoted_author")), str(message.meta.get("quote"))
        if "quote" in message.meta and quoted in latest:
            fill_in(message, "reply_to", (latest[quoted],))
        if message.id:
            latest[str(message.author), message.text] = message.id


def _channel(content: Content, _header: Header, _stated: str | None) -> str | None:
    """A space has a name, and a direct chat is named after its members."""
    place, name = content.source.place, None
    if place.name != "messages.json":
        return None
    folder = place.parent.name or "default"
    if source := content.source.beside("group_info.json"):
        info = Content(source, content.context)
        with info.placing_errors():
            group = to_struct(Cursor(info).value(), _Group, "a Google Chat group")
        is_unnamed = group.name in (None, "", "Group Chat")
        name = ", ".join(sorted(each.name for each in group.members)) if is_unnamed else group.name
    has_id = folder.startswith(("Space ", "DM "))
    return content.context.channel(("google", folder if has_id else place), name or folder, folder)
