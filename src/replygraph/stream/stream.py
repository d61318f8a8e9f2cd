"""`Stream`."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any

from replygraph.errors import ReplyGraphError
from replygraph.files import cleanup_on_termination
from replygraph.linking.doubt import Doubt
from replygraph.linking.live import HISTORY, LiveChannel
from replygraph.messages import Message, fill_in, without_links
from replygraph.models.loading import SHIPPED, ModelChoice, best_available_model, load_model
from replygraph.models.source import Source
from replygraph.readers import limits
from replygraph.readers.date_order import settled
from replygraph.readers.options import Options
from replygraph.readers.recognition import SET_ASIDE
from replygraph.readers.records import RecordReader
from replygraph.stream.autosave import Autosave, held_alone
from replygraph.stream.state import SavedChannel, Settings, State, load_state, save_state
from replygraph.threads import Thread

PathLike = str | os.PathLike[str]


class _OnStreamOrClass:
    """A method whose first argument is None where it is called on the class."""

    def __init__(self, function: Callable[..., "Stream"]) -> None:
        self._function = function

    def __get__(self, stream: object, _: type) -> Callable[..., "Stream"]:
        return update_wrapper(partial(self._function, stream), self._function)


class Stream:
    """Links each message as it arrives, in any number of channels.

    An answer is final, unless a person's review of it follows. The options are those of `link`.
    It holds the latest 1,000 messages of a channel, and `max_messages` in all: beyond that it
    forgets the channel that has been quiet for longest.
    """

    def __init__(
        self,
        *,
        model: ModelChoice | None = None,
        ignore_known: bool = False,
        min_confidence: float | None = None,
        alternatives: int | None = None,
        date_order: str | None = None,
        max_messages: int = 50_000,
    ) -> None:
        self._doubt = Doubt(min_confidence=min_confidence, alternatives=alternatives)
        if not isinstance(max_messages, int) or max_messages < HISTORY:
            raise ReplyGraphError(
                f"max_messages must be a whole number, {HISTORY} or more, not {max_messages!r:.40}"
            )
        self._date_order = Options(date_order=date_order).date_order
        self._model = best_available_model() if model is None else load_model(model)
        self._doubt.check_model(self._model)
        self._ignore_known, self._max_messages = ignore_known, max_messages
        self._records, self._lock = RecordReader(), threading.RLock()
        self._channels: OrderedDict[str, tuple[LiveChannel, int]] = OrderedDict()
        self._held = 0
        self._autosave: Autosave | None = None
        self._first_id = 0  # past every default id of a forgotten channel, which may come back
        rehearsal = LiveChannel(self._model, self._doubt)  # opens all that is opened on first use
        for name in "ab":
            rehearsal.add(Message(id=name, text="hello"))

    def add(self, message: Message | Mapping[str, Any]) -> Message:
        """The message with its link and thread.

        A repeated id gets the same answer again, unless it comes with a `reviewed` link.
        """
        with self._lock:
            checked = self._checked(message)
            if self._autosave:
                self._autosave.before_change(self._held)
            name = str(checked.channel)
            channel, first_id = self._channels.get(name) or self._new_channel(self._first_id)
            if not (has_id := checked.id is not None):
                fill_in(checked, "id", channel.make_up_id(first_id))
            checked = _without_link_to_itself(checked)
            if has_id and (earlier := channel.answer_to(checked)):
                return earlier
            before = len(channel.lines)
            linked = channel.add(checked)
            self._channels[name] = channel, first_id
            self._channels.move_to_end(name)
            self._held += len(channel.lines) - before
            self._forget_quiet_channels()
            return linked

    def thread(self, message: Message) -> Thread:
        """The thread so far of a message that `add` gave, as far as the stream still holds it."""
        if not isinstance(message, Message) or message.thread is None or message.channel is None:
            raise ReplyGraphError("`thread` takes a linked message, as `add` gives it")
        with self._lock:
            found = self._channels.get(message.channel)
            lines = found[0].lines.values() if found else ()
            members = tuple(line for line in lines if line.thread == message.thread)
        return Thread(id=message.thread, channel=message.channel, _messages=members or (message,))

    def save(self, path: PathLike) -> None:
        """Write all that `load` needs to go on as if there had been no break."""
        self._save(Path(path))

    def _save(self, path: Path, reserved: int = 0) -> None:
        """Whoever loads it makes up no id that this stream may give to `reserved` more messages."""
        with self._lock:
            next_ids = (first_id + channel.count for channel, first_id in self._channels.values())
            safe_id = max([self._first_id, *next_ids]) + reserved
            channels = [
                SavedChannel(
                    name=name,
                    first_id=safe_id - channel.count if reserved else first_id,
                    lines=list(channel.lines.items()),
                    made_up=sorted(channel.made_up),
                    moved=dict(channel.moved),
                    memory=channel.memory(),
                )
                for name, (channel, first_id) in self._channels.items()
            ]
            settings = Settings(
                model=self._source,
                ignore_known=bool(self._ignore_known),
                doubt=self._doubt,
                date_order=self._date_order,
                max_messages=self._max_messages,
            )
            first_id = safe_id if reserved else self._first_id
        save_state(path, State(settings=settings, first_id=first_id, channels=channels))

    @classmethod
    @contextmanager
    def open(cls, path: PathLike, **options: Any) -> Iterator["Stream"]:
        """A stream that keeps its state in this file: it saves as it goes, and at the end.

        It goes on from the file if that exists, with each saved option that is not given anew.
        A second stream on the same file is refused.
        """
        file = Path(path)
        with cleanup_on_termination(), held_alone(file):
            state = load_state(file) if file.exists() else None
            stream = cls(**(state.settings.with_options(**options) if state else options))
            if state:
                stream._restore(state, path)
            autosave = stream._autosave = Autosave(partial(stream._save, file), stream._lock)
            try:
                yield stream
            finally:
                with stream._lock:
                    stream._autosave = None
                    autosave.close()

    @_OnStreamOrClass
    def load(
        self: "Stream | None", path: PathLike, *, model: ModelChoice | None = None
    ) -> "Stream":
        """Go on from a saved state. One that was saved under another model is refused.

        `Stream.load(path)` makes a stream with the saved model and options; `model` says where a
        folder has moved to. `stream.load(path)` replaces that stream's state, not its options.
        """
        state = load_state(Path(path))
        saved = state.settings
        if self is not None and model is not None:
            raise ReplyGraphError("a stream keeps its model; write Stream.load(path, model=...)")
        stream = self or Stream(**saved.with_options(model=model))
        stream._restore(state, path)
        return stream

    def _restore(self, state: State, path: PathLike) -> None:
        saved, own = state.settings.model, self._source
        is_same = saved.checksum == own.checksum
        # Shipped weights may improve, and a state outlives that.
        if not is_same and not (saved.place == own.place and own.place in SHIPPED):
            other = "as it was then" if saved.place == own.place else f"not '{own.place}'"
            raise ReplyGraphError(f"{path}: it was saved under the model '{saved.place}', {other}")
        channels = OrderedDict()
        for each in state.channels:
            channel, _ = channels[each.name] = self._new_channel(each.first_id)
            channel.restore(each.lines, each.made_up, each.moved, each.memory if is_same else {})
        with self._lock:
            self._channels, self._first_id = channels, state.first_id
            self._held = sum(len(each.lines) for each in state.channels)
            self._forget_quiet_channels()

    @property
    def _source(self) -> Source:
        return self._model.source or Source(self._model.name, self._model.name)

    def _new_channel(self, first_id: int) -> tuple[LiveChannel, int]:
        return LiveChannel(self._model, self._doubt), first_id

    def _forget_quiet_channels(self) -> None:
        while self._held > self._max_messages and len(self._channels) > 1:
            _, (channel, first_id) = self._channels.popitem(last=False)
            self._held -= len(channel.lines)
            self._first_id = max(self._first_id, first_id + channel.count)

    def _checked(self, record: object) -> Message:
        self._records.forget_ids()
        try:
            message = self._records(record)
        except ValueError as error:
            raise ReplyGraphError(str(error)) from None
        if len(message.text) > limits.MESSAGE:
            raise ReplyGraphError(f"the message {limits.TOO_LONG}")
        ((_, message),) = settled([(0, message)], "message", self._date_order, is_log=True)
        if not message.channel:
            fill_in(message, "channel", "default")
        return without_links(message) if self._ignore_known else message


def _without_link_to_itself(message: Message) -> Message:
    if not message.reply_to or message.id not in message.reply_to:
        return message
    others = tuple(name for name in message.reply_to if name != message.id)
    meta = {**message.meta, SET_ASIDE: [message.id]}
    return replace(message, reply_to=others or None, meta=meta, reviewed=None)
