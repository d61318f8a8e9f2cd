"""`Stream`, which links each message as it arrives, and the file that holds its state."""

import base64
import json
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any

import msgspec

from replygraph.errors import ReplyGraphError, logger
from replygraph.files import (
    atomic_file,
    cleanup_on_termination,
    failure_named,
    remove_drafts,
)
from replygraph.graph import Thread
from replygraph.linking import live
from replygraph.linking.decoding import ConfidenceOptions
from replygraph.linking.live import LiveChannel
from replygraph.messages import Message, fill_in, without_links
from replygraph.models.base import ModelSource
from replygraph.models.registry import SHIPPED, ModelChoice, load_model
from replygraph.readers import limits
from replygraph.readers.columns import RecordReader, from_record
from replygraph.readers.dates import settled
from replygraph.readers.options import Options
from replygraph.readers.recognition import SET_ASIDE
from replygraph.readers.values import DECODER
from replygraph.writers.jsonl import json_record

_FORMAT, _FORMAT_VERSION = "replygraph-stream", 1
# A save writes the whole state, so a large state is saved less often.
_LEAST_MESSAGES, _SHARE_OF_STATE = 200, 0.1
_LEAST_SECONDS, _TIMES_A_SAVE = 2, 20
_DAMAGE = (
    msgspec.ValidationError,
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    RecursionError,
)

PathLike = str | os.PathLike[str]


class _SavedModel(msgspec.Struct):
    place: str
    checksum: str


class _SavedChannel(msgspec.Struct, kw_only=True):
    """`first_id` is the default id of its position 0. `memory` holds for the same model only."""

    name: str
    first_id: int
    lines: list[tuple[int, Any]]  # each a Message, which the file has as its JSON record
    made_up: list[int]
    moved: dict[str, int] = {}
    memory: list[tuple[int, bytes]]


class _State(msgspec.Struct, kw_only=True):
    """The file of a saved stream, key for key. It holds messages, and none of our features.

    The channel that was quiet for longest comes first. `first_id` is for a new one.
    """

    format: str = _FORMAT
    format_version: int = _FORMAT_VERSION
    model: _SavedModel
    ignore_known: bool
    min_confidence: float | None
    alternatives: int | None
    date_order: str | None
    max_messages: int
    first_id: int
    channels: list[_SavedChannel]

    def options(self, **given: Any) -> dict[str, Any]:
        """The arguments of `Stream`: those that are given, and else the saved ones."""
        saved = {
            "model": self.model.place,
            "ignore_known": self.ignore_known,
            "min_confidence": self.min_confidence,
            "alternatives": self.alternatives,
            "date_order": self.date_order,
            "max_messages": self.max_messages,
        }
        return saved | {name: value for name, value in given.items() if value is not None}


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
        self._confidence = ConfidenceOptions(
            min_confidence=min_confidence, alternatives=alternatives
        )
        if not isinstance(max_messages, int) or max_messages < live.HISTORY:
            raise ReplyGraphError(
                f"max_messages must be a whole number, {live.HISTORY} or more, "
                f"not {max_messages!r:.40}"
            )
        self._date_order = Options(date_order=date_order).date_order
        self._model = load_model("default" if model is None else model)
        self._confidence.check_model(self._model)
        self._ignore_known, self._max_messages = ignore_known, max_messages
        self._records, self._lock = RecordReader(), threading.RLock()
        self._channels: OrderedDict[str, tuple[LiveChannel, int]] = OrderedDict()
        self._held = 0
        self._autosave: _Autosave | None = None
        self._first_id = 0  # past every default id of a forgotten channel, which may come back
        # This opens all that is opened on first use.
        rehearsal = LiveChannel(self._model, self._confidence)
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
                _SavedChannel(
                    name=name,
                    first_id=safe_id - channel.count if reserved else first_id,
                    lines=list(channel.lines.items()),
                    made_up=sorted(channel.made_up),
                    moved=dict(channel.moved),
                    memory=list(channel.memory().items()),
                )
                for name, (channel, first_id) in self._channels.items()
            ]
            state = _State(
                model=_SavedModel(*self._source),
                ignore_known=bool(self._ignore_known),
                min_confidence=self._confidence.min_confidence,
                alternatives=self._confidence.alternatives,
                date_order=self._date_order,
                max_messages=self._max_messages,
                first_id=safe_id if reserved else self._first_id,
                channels=channels,
            )
        with atomic_file(path, private=True) as file:
            # Not msgspec's encoder, which refuses a text with half of an emoji.
            file.write(json.dumps(state, default=_as_json).encode())

    @classmethod
    @contextmanager
    def open(cls, path: PathLike, **options: Any) -> Iterator["Stream"]:
        """A stream that keeps its state in this file: it saves as it goes, and at the end.

        It goes on from the file if that exists, with each saved option that is not given anew.
        A second stream on the same file is refused.
        """
        file = Path(path)
        with cleanup_on_termination(), _held_alone(file):
            state = _load_state(file) if file.exists() else None
            stream = cls(**(state.options(**options) if state else options))
            if state:
                stream._restore(state, path)
            autosave = stream._autosave = _Autosave(partial(stream._save, file), stream._lock)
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
        state = _load_state(Path(path))
        if self is not None and model is not None:
            raise ReplyGraphError("a stream keeps its model; write Stream.load(path, model=...)")
        stream = self or Stream(**state.options(model=model))
        stream._restore(state, path)
        return stream

    def _restore(self, state: _State, path: PathLike) -> None:
        saved, own = state.model, self._source
        is_same = saved.checksum == own.checksum
        # Shipped weights may improve, and a state outlives that.
        if not is_same and not (saved.place == own.place and own.place in SHIPPED):
            other = "as it was then" if saved.place == own.place else f"not '{own.place}'"
            raise ReplyGraphError(f"{path}: it was saved under the model '{saved.place}', {other}")
        channels = OrderedDict()
        for each in state.channels:
            channel, _ = channels[each.name] = self._new_channel(each.first_id)
            channel.restore(
                each.lines, each.made_up, each.moved, dict(each.memory) if is_same else {}
            )
        with self._lock:
            self._channels, self._first_id = channels, state.first_id
            self._held = sum(len(each.lines) for each in state.channels)
            self._forget_quiet_channels()

    @property
    def _source(self) -> ModelSource:
        return self._model.source or ModelSource(self._model.name, self._model.name)

    def _new_channel(self, first_id: int) -> tuple[LiveChannel, int]:
        return LiveChannel(self._model, self._confidence), first_id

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


@contextmanager
def _held_alone(state: Path) -> Iterator[None]:
    """Refuse a second stream on this file. The lock goes however the process ends."""
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(state))
    if not target.parent.is_dir():  # which the lock would create
        raise ReplyGraphError(f"{state}: cannot write: there is no folder {state.parent}")
    lock = FileLock(target.with_name(f".{target.name[:100]}.lock"), thread_local=False)
    with failure_named(state):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise ReplyGraphError(
                f"{state}: another stream is using it; give each stream a state of its own"
            ) from None
    try:
        with failure_named(state):
            remove_drafts(target)
        yield
    finally:
        lock.release()


class _Autosave:
    """Saves a stream every so many messages or seconds.

    `save` takes the number of messages that may follow before the next save.
    `lock` is the stream's, which the callers of these methods hold.
    """

    def __init__(self, save: Callable[[int], None], lock: AbstractContextManager[object]) -> None:
        self._save, self._lock = save, lock
        self._left = 0
        self._seconds: float = _LEAST_SECONDS
        self._timer: threading.Timer | None = None
        save(0)  # a bad place shows now, and not at the first message

    def before_change(self, held: int) -> None:
        """`held` is the number of messages in the state."""
        if not self._left:
            self._save_for(max(_LEAST_MESSAGES, int(_SHARE_OF_STATE * held)))
        self._left -= 1
        if self._timer is None:
            self._timer = threading.Timer(self._seconds, self._on_time)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._save(0)

    def _on_time(self) -> None:
        with self._lock:
            if self._timer is None:  # it was closed meanwhile
                return
            self._timer = None
            try:
                self._save_for(max(self._left, _LEAST_MESSAGES))
            except ReplyGraphError as error:
                logger.warning("%s", error)

    def _save_for(self, messages: int) -> None:
        start = time.monotonic()
        self._save(messages)
        self._left = messages
        self._seconds = max(_LEAST_SECONDS, _TIMES_A_SAVE * (time.monotonic() - start))


def _as_json(value: Any) -> Any:
    if isinstance(value, Message):
        return json_record(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.item() if hasattr(value, "item") else float(value)  # NumPy's numbers, and others


def _load_state(path: Path) -> _State:
    try:
        stored = DECODER.decode(path.read_text("utf-8"))
        if stored["format"] != _FORMAT:
            raise ValueError("it is of another kind")
        if stored["format_version"] > _FORMAT_VERSION:
            raise ReplyGraphError(
                f"{path}: it has format version {stored['format_version']}, "
                "and needs a newer replygraph"
            )
        state = msgspec.convert(stored, _State)
        for channel in state.channels:
            channel.lines = [(position, from_record(record)) for position, record in channel.lines]
            # A channel holds its first written line, and then its latest ones without a gap.
            positions = [position for position, _ in channel.lines]
            latest = range(positions[-1] + 2 - len(positions), positions[-1] + 1)
            is_whole = positions[1:] == list(latest) and 0 <= positions[0] < latest.start
            is_whole &= len(positions) >= min(positions[-1] + 1, live.HISTORY)
            if not is_whole or not set(channel.moved.values()) <= set(positions):
                raise ValueError("some of its lines are missing")
            if any(message.thread is None or message.id is None for _, message in channel.lines):
                raise ValueError("one of its messages is not linked")
    except OSError as error:
        raise ReplyGraphError(f"{path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ReplyGraphError(f"{path}: not a stream's state, or a damaged one: {cause}") from None
    return state
