"""The updates of Telegram's Bot API, each put into the shape that an export has."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from replygraph.messages import BOT, Message, fill_in
from replygraph.readers.events.changes import Change, Deleted, Directory, Edit, Ignored
from replygraph.readers.exports import to_struct, topic_thread
from replygraph.readers.formats import telegram
from replygraph.times import from_unix

_POSTS = ("message", "channel_post", "business_message")
_FILES = ("animation", "audio", "document", "sticker", "video", "video_note", "voice", "photo")
# The field that makes a message a service one, and the export's name for that action.
_ACTIONS = {
    "new_chat_members": "invite_members",
    "left_chat_member": "remove_members",
    "new_chat_title": "edit_group_title",
    "new_chat_photo": "edit_group_photo",
    "delete_chat_photo": "delete_group_photo",
    "group_chat_created": "create_group",
    "migrate_to_chat_id": "migrate_to_supergroup",
    "migrate_from_chat_id": "migrate_from_group",
    "message_auto_delete_timer_changed": "set_messages_ttl",
    "pinned_message": "pin_message",
    "boost_added": "boost_apply",
    "forum_topic_created": "topic_created",
    "forum_topic_edited": "topic_edit",
    "forum_topic_closed": "topic_edit",
    "forum_topic_reopened": "topic_edit",
    "video_chat_scheduled": "group_call_scheduled",
    "video_chat_started": "group_call",
    "video_chat_ended": "group_call",
    "video_chat_participants_invited": "invite_to_group_call",
}


class _Peer(Struct):
    """A user or a chat."""

    id: int
    is_bot: bool = False
    title: str | None = None
    first_name: str | None = None
    last_name: str | None = None

    @property
    def name(self) -> str | None:
        return self.title or " ".join(filter(None, (self.first_name, self.last_name))) or None


class _Entity(Struct):
    type: str
    offset: int
    length: int
    url: str | None = None
    user: _Peer | None = None


class _Topic(Struct):
    name: str


class _Parent(Struct):
    message_id: int
    forum_topic_created: _Topic | None = None


class _Post(Struct):
    message_id: int
    date: int
    chat: _Peer
    sender: _Peer | None = field(default=None, name="from")
    sender_chat: _Peer | None = None
    author_signature: str | None = None
    edit_date: int | None = None
    text: str | None = None
    caption: str | None = None
    entities: list[_Entity] = []
    caption_entities: list[_Entity] = []
    reply_to_message: _Parent | None = None
    message_thread_id: int | None = None
    is_topic_message: bool = False
    forum_topic_created: _Topic | None = None
    poll: dict[str, Any] | None = None


class _Deletion(Struct):
    chat: _Peer
    message_ids: list[int]


class _Update(Struct):
    update_id: Annotated[int, Meta(ge=0, le=2**53)]


def recognises(record: Mapping[str, Any]) -> bool:
    return "update_id" in record and "text" not in record


def read(record: Mapping[str, Any], directory: Directory) -> Change:
    number = to_struct(record, _Update, "a Telegram update").update_id
    for key in _POSTS:
        if key in record:
            return _message(record[key], directory)
        if (edited := f"edited_{key}") in record:
            message = _message(record[edited], directory)
            # Two edits may fall in one second.
            return Edit(message, (record[edited].get("edit_date") or 0, number))
    if (key := "deleted_business_messages") in record:
        deletion = to_struct(record[key], _Deletion, "a Telegram deletion")
        return Deleted(channel=str(deletion.chat.id), ids=tuple(map(str, deletion.message_ids)))
    return Ignored(next((str(key) for key in record if key != "update_id"), "update"))


def _message(given: Any, directory: Directory) -> Message:
    post = to_struct(given, _Post, "a Telegram message")
    sender, parent = post.sender_chat or post.sender, post.reply_to_message
    action = next((action for key, action in _ACTIONS.items() if given.get(key)), None)
    file = next((key for key in _FILES if given.get(key)), None)
    details = given[file] if file and isinstance(given[file], Mapping) else {}
    record = telegram.Record(
        id=post.message_id,
        type="service" if action else "message",
        date_unixtime=post.date,
        sender=sender.name if sender else None,
        from_id=_export_id(sender.id) if sender else None,
        author=post.author_signature,
        action=action,
        title=post.forum_topic_created.name if post.forum_topic_created else None,
        text=_pieces(post.text or post.caption or "", post.entities or post.caption_entities),
        reply_to_message_id=parent.message_id if parent else None,
        file_name=file and str(details.get("file_name") or file),
        edited=from_unix(post.edit_date) if post.edit_date else None,
        poll=post.poll,
    )
    topic = _topic(post, directory)
    topics = {str(post.message_thread_id): topic} if topic else {}
    message = telegram.Chat(str(post.chat.id), topics).message(record)
    assert message
    if not action:  # the export's reader knows a reply's topic only from the posts before it
        fill_in(message, "thread", topic)
    if sender and sender.is_bot:
        fill_in(message, "meta", {**message.meta, BOT: True})
    return message


def _export_id(peer: int) -> str:
    if peer > 0:
        return f"user{peer}"
    is_channel = -peer > telegram.CHANNEL_OFFSET
    return f"channel{-peer - telegram.CHANNEL_OFFSET}" if is_channel else f"chat{-peer}"


def _pieces(text: str, entities: list[_Entity]) -> list[str | telegram.Piece]:
    """The text, cut at its mentions and links. Entities count in units of UTF-16."""
    units = text.encode("utf-16-le", "surrogatepass")

    def between(start: int, stop: int | None) -> str:
        return units[2 * start : stop and 2 * stop].decode("utf-16-le", "surrogatepass")

    pieces: list[str | telegram.Piece] = []
    done = 0
    for entity in sorted(entities, key=lambda each: each.offset):
        is_kept = entity.type in ("mention", "text_mention", "text_link") and entity.length > 0
        if is_kept and entity.offset >= done:
            before, done = between(done, entity.offset), entity.offset + entity.length
            kind, user = ("mention_name", entity.user.id) if entity.user else (entity.type, None)
            pieces += [before, telegram.Piece(kind, between(entity.offset, done), user, entity.url)]
    return [*pieces, between(done, None)]


def _topic(post: _Post, directory: Directory) -> str | None:
    """The thread of a forum's topic. Only a post that answers nobody brings the topic's title."""
    if not (post.is_topic_message and post.message_thread_id):
        return None
    chat, number, parent = str(post.chat.id), str(post.message_thread_id), post.reply_to_message
    if known := directory.get("topic", chat, number):
        return known
    if created := post.forum_topic_created or (parent and parent.forum_topic_created):
        thread = topic_thread(created.name)
        if directory.get("topic named", chat, thread) not in (None, number):
            thread = f"{thread} ({number})"
    else:
        above = directory.held(chat).get(str(parent.message_id)) if parent else None
        thread = str(above.thread) if above else topic_thread(number)
    directory.learn("topic", chat, number, value=thread)
    directory.learn("topic named", chat, thread, value=number)
    return thread
