"""Discord's gateway: a payload with its `t` and `d`, or the message of one alone."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from replygraph.messages import Message
from replygraph.readers.events.changes import Change, Deleted, Directory, Edit, Ignored
from replygraph.readers.exports import to_struct
from replygraph.readers.formats import discord
from replygraph.times import to_seconds

_Id = str | int


class _Place(Struct):
    id: _Id
    channel_id: _Id


class _Places(Struct):
    ids: list[_Id]
    channel_id: _Id


class _Channel(Struct):
    """Or a thread, which Discord counts as a channel of its own."""

    id: _Id
    parent_id: _Id | None = None
    name: str | None = None


class _Threads(Struct):
    threads: list[_Channel] = []


def recognises(record: Mapping[str, Any]) -> bool:
    if "text" in record:
        return False
    is_payload = type(record.get("op")) is int or ("t" in record and "d" in record)
    return is_payload or ("reply_to" not in record and discord.is_of_the_api(record))


def read(record: Mapping[str, Any], directory: Directory) -> Change:
    if "author" in record:
        return _message(record, directory)
    kind, data = record.get("t"), record.get("d")
    what = f"Discord's {kind}"
    match kind:
        case "MESSAGE_CREATE":
            return _message(data, directory)
        case "MESSAGE_UPDATE":
            return _edit(data, directory)
        case "MESSAGE_DELETE":
            one = to_struct(data, _Place, what)
            return Deleted(channel=_channel(one.channel_id, directory), ids=(str(one.id),))
        case "MESSAGE_DELETE_BULK":
            many = to_struct(data, _Places, what)
            channel = _channel(many.channel_id, directory)
            return Deleted(channel=channel, ids=tuple(map(str, many.ids)))
        case "THREAD_DELETE" | "CHANNEL_DELETE":  # no event follows for the messages in it
            gone = str(to_struct(data, _Channel, what).id)
            channel = _channel(gone, directory)
            held = directory.held(channel).items()
            # A thread has the id of the message that it hangs from, which stays in the channel.
            ids = tuple(
                name
                for name, message in held
                if channel == gone
                or (message.thread == gone and (name != gone or "thread_title" in message.meta))
            )
            return Deleted(channel=channel, ids=ids) if ids else Ignored(kind)
        case "THREAD_CREATE" | "THREAD_UPDATE":
            _learn_threads([to_struct(data, _Channel, what)], directory)
        case "GUILD_CREATE" | "THREAD_LIST_SYNC":
            _learn_threads(to_struct(data, _Threads, what).threads, directory)
    return Ignored(str(kind or f"op {record.get('op')}"))


def _learn_threads(threads: list[_Channel], directory: Directory) -> None:
    for thread in threads:
        if thread.parent_id:
            directory.learn("channel", str(thread.id), value=str(thread.parent_id))
            directory.learn("title", str(thread.id), value=thread.name or str(thread.id))


def _channel(number: _Id, directory: Directory) -> str:
    """A thread's messages join the channel that it lies in, as they do in an export."""
    return directory.get("channel", str(number)) or str(number)


def _message(data: object, directory: Directory) -> Message | Ignored:
    number = str(to_struct(data, _Place, "a Discord message").channel_id)
    channel = _channel(number, directory)
    thread = (number, directory.get("title", number)) if channel != number else ()
    message = discord.Chat(channel, discord.People(), number, *thread).message(data)
    return message or Ignored("THREAD_STARTER_MESSAGE")


def _edit(data: Any, directory: Directory) -> Edit | Ignored:
    message = _message(data, directory)
    if isinstance(message, Ignored) or "content" not in data:  # only a link's preview has come
        return Ignored("MESSAGE_UPDATE")
    edited = discord.parse_timestamp(str(message.meta.get("timestampEdited", "")))
    return Edit(message, (to_seconds(edited)[1] if edited else 0,))
