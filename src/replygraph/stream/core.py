"""`Stream`: it checks each message, event and request, and hands it to the channels."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any, Unpack, overload

from replygraph.errors import ReplyGraphError
from replygraph.files import cleanup_on_termination
from replygraph.graph import Thread
from replygraph.linking import live
from replygraph.linking.channel import Linker
from replygraph.linking.decoding import ConfidenceOptions
from replygraph.linking.live import LiveChannel
from replygraph.messages import Message, fill_in, without_links
from replygraph.models.base import ModelSource
from replygraph.models.registry import SHIPPED, ModelChoice, load_model
from replygraph.questions.exchanges import Question
from replygraph.readers import limits
from replygraph.readers.columns import RecordReader
from replygraph.readers.dates import settled
from replygraph.readers.events import read_event
from replygraph.readers.events.changes import Change, Deleted, Directory, Edit, Ignored
from replygraph.readers.inputs import Input
from replygraph.readers.options import Options
from replygraph.readers.reading import ReadOptions, read_with_channel_ids
from replygraph.stream import warm_start
from replygraph.stream.channels import Channels
from replygraph.stream.saving import Autosave, held_alone
from replygraph.stream.state import SavedModel, State, read_state, write_state
from replygraph.stream.waiting import Now, Span, checked_now, checked_span
from replygraph.text.caches import clear_text_caches

PathLike = str | os.PathLike[str]
Id = str | int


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
        new_channel = partial(LiveChannel, self._model, self._confidence)
        self._channels = Channels(new_channel, max_messages)
        self._directory: OrderedDict[str, str] = OrderedDict()  # see `Directory`
        self._autosave: Autosave | None = None
        # This opens all that is opened on first use.
        rehearsal = new_channel()
        for name in "ab":
            rehearsal.add(Message(id=name, text="hello"))

    @overload
    def add(self, message: Message) -> Message | Deleted: ...

    @overload
    def add(self, message: Mapping[str, Any]) -> Message | Deleted | Ignored: ...

    def add(self, message: Message | Mapping[str, Any]) -> Message | Deleted | Ignored:
        """The message with its link and thread. It may be an event of a platform.

        An edit gives the message as it now stands, a deletion `Deleted`, and any other event
        `Ignored`. A repeated id gets the same answer again, unless it comes with a `reviewed` link.
        """
        with self._lock:
            directory = Directory(self._directory, self._channels.by_id)
            try:
                event = read_event(message, directory)
            except ValueError as error:
                raise ReplyGraphError(str(error)) from None
            return self._apply(event or self._parsed(message), directory.learned)

    def edit(
        self,
        id: Id,
        text: str,
        *,
        channel: Id | None = None,
        mentions: Sequence[str] | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Message:
        """Replace a message's text, mentions and `meta`. Its link and thread stay."""
        with self._lock:
            if not isinstance(text, str):
                raise ReplyGraphError(f"'text': expected text, found {text!r:.40}")
            edit = Edit(self._named(channel, id, text=text, mentions=mentions, meta=meta))
            edited = self._apply(edit, {})
            assert isinstance(edited, Message)
            return edited

    def delete(self, id: Id, *, channel: Id | None = None) -> Deleted:
        """Forget what a message said, and who wrote it. Its replies keep their thread."""
        with self._lock:
            message = self._named(channel, id)
            deletion = Deleted(channel=str(message.channel), ids=(str(message.id),))
            self._apply(deletion, {})
            return deletion

    def correct(
        self, id: Id, reply_to: Id | Sequence[Id] | None, *, channel: Id | None = None
    ) -> Message:
        """Give a message the parent that a person chose. With None, it starts a thread."""
        with self._lock:
            review = self._named(channel, id, reply_to=[] if reply_to is None else reply_to)
            if review.reply_to is None or review.id in review.reply_to:
                raise ReplyGraphError(f"message {review.id!r} cannot answer {reply_to!r:.40}")
            self._before_change()
            return self._channels.correct(replace(review, reviewed="corrected"))

    def waiting(
        self,
        at_least: Span = 0,
        *,
        channel: Id | None = None,
        now: Now = None,
        min_confidence: float | None = None,
    ) -> list[Question]:
        """The questions that have had no answer for this long, with the longest wait first.

        `at_least` is seconds, a timedelta, or such as "30m". `now` is the present, unless the
        channel's times have no date; then it is its latest message.
        """
        least, moment = checked_span(at_least), checked_now(now)
        ConfidenceOptions(min_confidence=min_confidence)
        with self._lock:
            names = self._channels.names if channel is None else [str(channel)]
        waits: list[tuple[float, Question]] = []
        for name in names:
            with self._lock:  # for one channel at a time, so that messages can come in between
                waits += self._channels.open_questions(name).waits(moment)
        return [
            question
            for wait, question in sorted(waits, key=lambda each: -each[0])
            if wait >= least and question.question_confidence >= (min_confidence or 0)
        ]

    def warm_start(
        self,
        source: Input,
        *,
        channel_ids: Mapping[str, str] | None = None,
        **reading: Unpack[ReadOptions],
    ) -> dict[str, int]:
        """Take in the latest messages of an export, or of a result of `link`, as context.

        Gives how many it took for each channel. One that the stream holds already stays as it is.
        A platform's channel goes by its id, which `channel_ids` gives by name where the input
        does not. The further options are those of `read`.
        """
        reading.setdefault("date_order", self._date_order)
        messages, stated_ids = read_with_channel_ids(source, **reading)
        found = warm_start.histories(
            map(without_links, messages) if self._ignore_known else messages
        )
        linker = Linker(model=self._model, confidence=self._confidence, keep_inferred=True)
        with self._lock:
            directory = Directory(self._directory, self._channels.by_id)
            room, warmed = self._max_messages - self._channels.size, {}
            for name, history in warm_start.by_id(found, stated_ids, channel_ids or {}).items():
                if not self._channels.by_id(name) and len(history.lines) <= room:
                    warmed[name] = history.linked(name, linker)
                    room -= len(warmed[name])
            for name, lines in warmed.items():
                self._channels.start_with(name, lines)
                warm_start.learn_from((message for _, message in lines), directory)
            self._learn({k: v for k, v in directory.learned.items() if k not in self._directory})
            if self._autosave and warmed:
                self._autosave.save_now()
            return {name: len(lines) for name, lines in warmed.items()}

    def thread(self, message: Message) -> Thread:
        """The thread so far of a message that `add` gave, as far as the stream still holds it."""
        if not isinstance(message, Message) or message.thread is None or message.channel is None:
            raise ReplyGraphError("`thread` takes a linked message, as `add` gives it")
        with self._lock:
            lines = self._channels.standing_lines(message.channel)
            members = tuple(line for line in lines if line.thread == message.thread)
        return Thread(id=message.thread, channel=message.channel, _messages=members or (message,))

    def save(self, path: PathLike) -> None:
        """Write all that `load` needs to go on as if there had been no break."""
        self._save(Path(path))

    def _save(self, path: Path, reserved: int = 0) -> None:
        with self._lock:
            channels, first_id = self._channels.saved(reserved)
            state = State(
                model=SavedModel(*self._source),
                ignore_known=bool(self._ignore_known),
                min_confidence=self._confidence.min_confidence,
                alternatives=self._confidence.alternatives,
                date_order=self._date_order,
                max_messages=self._max_messages,
                first_id=first_id,
                channels=channels,
                directory=self._directory,
            )
            # Under the lock, or a text that is deleted meanwhile could still reach the file.
            write_state(state, path)

    @classmethod
    @contextmanager
    def open(cls, path: PathLike, **options: Any) -> Iterator["Stream"]:
        """A stream that keeps its state in this file: it saves as it goes, and at the end.

        It goes on from the file if that exists, with each saved option that is not given anew.
        A second stream on the same file is refused.
        """
        file = Path(path)
        with cleanup_on_termination(), held_alone(file):
            state = read_state(file) if file.exists() else None
            stream = cls(**(state.options(**options) if state else options))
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
        state = read_state(Path(path))
        if self is not None and model is not None:
            raise ReplyGraphError("a stream keeps its model; write Stream.load(path, model=...)")
        stream = self or Stream(**state.options(model=model))
        stream._restore(state, path)
        return stream

    def _restore(self, state: State, path: PathLike) -> None:
        saved, own = state.model, self._source
        is_same = saved.checksum == own.checksum
        # Shipped weights may improve, and a state outlives that.
        if not is_same and not (saved.place == own.place and own.place in SHIPPED):
            other = "as it was then" if saved.place == own.place else f"not '{own.place}'"
            raise ReplyGraphError(f"{path}: it was saved under the model '{saved.place}', {other}")
        with self._lock:
            self._channels.restore(state.channels, state.first_id, with_memory=is_same)
            self._directory = OrderedDict(state.directory)

    @property
    def _source(self) -> ModelSource:
        return self._model.source or ModelSource(self._model.name, self._model.name)

    def _parsed(self, record: object) -> Message:
        try:
            message = self._records(record)
        except ValueError as error:
            raise ReplyGraphError(str(error)) from None
        finally:
            self._records.forget_records()
        ((_, message),) = settled([(0, message)], "message", self._date_order, is_log=True)
        if not message.channel:
            fill_in(message, "channel", "default")
        return message

    def _named(self, channel: Id | None, id: Id, **fields: object) -> Message:
        """A request's arguments, checked as the fields of a message are."""
        message = self._parsed({"channel": channel, "id": id, "text": "", **fields})
        if message.id is None:
            raise ReplyGraphError("'id': it needs the id of a message")
        return message

    def _apply(self, change: Change, learned: Mapping[str, str]) -> Message | Deleted | Ignored:
        message = change.message if isinstance(change, Edit) else change
        if isinstance(message, Message) and len(message.text) > limits.MESSAGE:
            raise ReplyGraphError(f"the message {limits.TOO_LONG}")
        if learned or not isinstance(change, Ignored):
            self._before_change()
        answer: Message | Deleted | Ignored
        has_lost_text = False
        match change:
            case Message():
                answer = self._channels.link(
                    without_links(change) if self._ignore_known else change
                )
            case Edit():
                answer, has_lost_text = self._channels.edit(change)
            case Deleted():
                answer, has_lost_text = self._channels.delete(change)
            case Ignored():
                answer = change
        self._learn(learned)
        if has_lost_text:
            clear_text_caches()
            if self._autosave:  # or a crash would bring the text back
                self._autosave.save_now()
        return answer

    def _before_change(self) -> None:
        if self._autosave:
            self._autosave.before_change(self._channels.size)

    def _learn(self, facts: Mapping[str, str]) -> None:
        for key, value in facts.items():
            self._directory[key] = value
            self._directory.move_to_end(key)
        while len(self._directory) > self._max_messages:
            self._directory.popitem(last=False)
