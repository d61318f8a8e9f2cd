"""The channels that a stream holds, within its limit on messages."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from replygraph.errors import ReplyGraphError
from replygraph.linking.live import LiveChannel
from replygraph.messages import Message, fill_in
from replygraph.readers.events.changes import Deleted, Edit
from replygraph.readers.recognition import SET_ASIDE
from replygraph.stream.state import SavedChannel
from replygraph.stream.waiting import OpenQuestions


@dataclass
class _Held:
    channel: LiveChannel
    first_id: int  # the default id of its position 0
    open_questions: OpenQuestions | None = None  # until the channel changes


class Channels:
    """By name, with the one that has been quiet for longest first. `size` counts their lines.

    A method that raises has changed nothing.
    """

    def __init__(self, new_channel: Callable[[], LiveChannel], max_messages: int) -> None:
        self._new_channel, self._max_messages = new_channel, max_messages
        self._held: OrderedDict[str, _Held] = OrderedDict()
        self._first_id = 0  # past every default id of a forgotten channel, which may come back
        self.size = 0

    @property
    def names(self) -> list[str]:
        return list(self._held)

    def by_id(self, name: str) -> Mapping[str, Message]:
        return self._held[name].channel.by_id if name in self._held else {}

    def standing_lines(self, name: str) -> list[Message]:
        return self._held[name].channel.standing_lines() if name in self._held else []

    def open_questions(self, name: str) -> OpenQuestions:
        if (held := self._held.get(name)) is None:
            return OpenQuestions([], None)
        if held.open_questions is None:
            held.open_questions = OpenQuestions.among(held.channel.latest_lines())
        return held.open_questions

    def link(self, message: Message) -> Message | Deleted:
        name = str(message.channel)
        held = self._held.get(name) or _Held(self._new_channel(), self._first_id)
        channel, held.open_questions = held.channel, None
        if not (has_id := message.id is not None):
            fill_in(message, "id", channel.make_up_id(held.first_id))
        message = _without_link_to_itself(message)
        if channel.is_deleted(str(message.id)):
            return Deleted(channel=name, ids=(str(message.id),))
        if has_id and (earlier := channel.answer_to(message)):
            return earlier
        before = len(channel.lines)
        linked = channel.add(message)
        self._held[name] = held
        self._held.move_to_end(name)
        self.size += len(channel.lines) - before
        self._forget_quiet_ones()
        return linked

    def edit(self, edit: Edit) -> tuple[Message, bool]:
        """The message as it now stands, and whether it changed."""
        own = str(edit.message.id)
        channel = self._to_change(str(edit.message.channel), [own])
        position = channel.position_of(own)
        has_changed = channel.edit(position, edit.message, edit.version)
        return channel.lines[position], has_changed

    def delete(self, deletion: Deleted) -> tuple[Deleted, bool]:
        """Those of its messages that are held, and whether any was still there."""
        channel = self._to_change(deletion.channel, deletion.ids)
        ids, before = tuple(own for own in deletion.ids if own in channel.by_id), len(channel.lines)
        has_changed = channel.delete(ids)
        self.size += len(channel.lines) - before
        return replace(deletion, ids=ids), has_changed

    def correct(self, review: Message) -> Message:
        name, own = str(review.channel), str(review.id)
        channel = self._to_change(name, [own])
        position = channel.position_of(own)
        for parent in review.reply_to or ():
            self._to_change(name, [parent])
        channel.review(position, review)
        return channel.lines[position]

    def start_with(self, name: str, lines: Sequence[tuple[int, Message]]) -> None:
        """A new channel with these linked lines. It counts as the quietest."""
        held = self._held[name] = _Held(self._new_channel(), self._first_id)
        held.channel.restore(lines)
        self._held.move_to_end(name, last=False)
        self.size += len(lines)

    def saved(self, reserved: int) -> tuple[list[SavedChannel], int]:
        """With the first id of a new channel.

        Whoever restores them makes up no id that these may give to `reserved` more messages.
        """
        next_ids = (held.first_id + held.channel.count for held in self._held.values())
        safe_id = max([self._first_id, *next_ids]) + reserved
        channels = [
            SavedChannel(
                name=name,
                first_id=safe_id - held.channel.count if reserved else held.first_id,
                lines=list(held.channel.lines.items()),
                made_up=sorted(held.channel.made_up),
                moved=dict(held.channel.moved),
                deleted=sorted(held.channel.deleted),
                versions=list(held.channel.versions.items()),
                memory=list(held.channel.memory().items()),
            )
            for name, held in self._held.items()
        ]
        return channels, safe_id if reserved else self._first_id

    def restore(self, saved: Sequence[SavedChannel], first_id: int, *, with_memory: bool) -> None:
        restored: OrderedDict[str, _Held] = OrderedDict()
        for each in saved:
            channel = self._new_channel()
            channel.made_up.update(each.made_up)
            channel.moved.update(each.moved)
            channel.deleted.update(each.deleted)
            channel.versions.update(each.versions)
            channel.restore(each.lines, dict(each.memory) if with_memory else {})
            restored[each.name] = _Held(channel, each.first_id)
        self._held, self._first_id = restored, first_id
        self.size = sum(len(each.lines) for each in saved)
        self._forget_quiet_ones()

    def _to_change(self, name: str, ids: Sequence[str]) -> LiveChannel:
        """The channel, which must hold at least one of these messages."""
        if self.by_id(name).keys().isdisjoint(ids):
            which = ", ".join(map(repr, ids[:3])) + ", ..." * (len(ids) > 3)
            raise ReplyGraphError(f"the stream holds no message {which} in channel {name!r}")
        self._held[name].open_questions = None
        return self._held[name].channel

    def _forget_quiet_ones(self) -> None:
        while self.size > self._max_messages and len(self._held) > 1:
            _, held = self._held.popitem(last=False)
            self.size -= len(held.channel.lines)
            self._first_id = max(self._first_id, held.first_id + held.channel.count)


def _without_link_to_itself(message: Message) -> Message:
    if not message.reply_to or message.id not in message.reply_to:
        return message
    others = tuple(name for name in message.reply_to if name != message.id)
    meta = {**message.meta, SET_ASIDE: [message.id]}
    return replace(message, reply_to=others or None, meta=meta, reviewed=None)
