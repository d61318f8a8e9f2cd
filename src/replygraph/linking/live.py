"""One channel of a stream: its latest messages, and the link of the next."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from replygraph.arrays import NEVER
from replygraph.errors import ReplyGraphError
from replygraph.linking.blocks import BlockPlan
from replygraph.linking.decoding import ConfidenceOptions, LinkChooser, MessageScores, left_unknown
from replygraph.linking.known import Header, header_of, new_thread_name, with_link
from replygraph.messages import BOT, RELAYED_BY, WEBHOOK, Message, free_name, has_inferred_link
from replygraph.models.base import LIVE_CONTEXT, LIVE_LINES, Model

HISTORY = 1000  # lines; enough to read the model's context again as it was first read
_OF_THE_AUTHOR = (BOT, WEBHOOK, RELAYED_BY)  # these keys of `meta` outlast an edit
_KEPT_OF_DELETED = ("channel", "id", "time", "reply_to", "thread", "inferred", "reviewed")


class LiveChannel:
    """Links each message at once, with the same `LinkChooser` that links a whole channel.

    It holds its latest lines by position, and for good its first written one, the opener.
    A deleted message leaves an empty system line, which keeps its replies in their thread.
    """

    def __init__(self, model: Model, confidence: ConfidenceOptions) -> None:
        self._scorer = model.streaming_scorer()
        self._confidence = confidence
        self._chooser = LinkChooser(
            by_rule=model.is_rule, alternatives=confidence.alternatives or 0
        )
        self.count = 0
        self.lines: dict[int, Message] = {}
        self.by_id: dict[str, Message] = {}
        self.deleted: set[int] = set()
        self.versions: dict[int, tuple[float, ...]] = {}  # of each edited message's latest edit
        self.given_names: Counter[str] = Counter()
        self.made_up: set[int] = set()  # the positions of messages that came with no id
        # Given threads, and the position of the corrected message that each follows.
        self.moved: dict[str, int] = {}
        self._opener: int | None = None
        self._positions: dict[str, int] = {}
        self._written: list[int] = []
        # For each line: the parent that it has, the one that was given, and its known thread.
        self._links: dict[int, tuple[int, int, str | None]] = {}

    def restore(
        self, lines: Sequence[tuple[int, Message]], memory: Mapping[int, bytes] | None = None
    ) -> None:
        for position, message in lines:
            self._keep(position, message)
        self._scorer.restore(lines, memory or {})

    def memory(self) -> dict[int, bytes]:
        return {at: own for at, own in self._scorer.memory().items() if at in self.lines}

    def standing_lines(self) -> list[Message]:
        return [line for at, line in self.lines.items() if at not in self.deleted]

    def latest_lines(self) -> list[Message]:
        """Without a distant opener, whose replies are forgotten."""
        return [line for at, line in self.lines.items() if at >= self.count - HISTORY]

    def is_deleted(self, name: str) -> bool:
        return self._positions.get(name) in self.deleted

    def position_of(self, name: str) -> int:
        """Of a message that the channel holds, to change it."""
        if self.is_deleted(name):
            raise ReplyGraphError(f"message {name!r} was deleted")
        return self._positions[name]

    def edit(self, position: int, new: Message, version: tuple[float, ...]) -> bool:
        """Whether it changed anything. An edit that is older than the last one does not."""
        if version:
            if version < self.versions.get(position, ()):
                return False
            self.versions[position] = version
        old = self.lines[position]
        meta = {key: old.meta[key] for key in _OF_THE_AUTHOR if key in old.meta} | dict(new.meta)
        edited = replace(old, text=new.text, mentions=new.mentions, meta=meta)
        try:
            if edited == old:
                return False
        except ValueError:  # `meta` may hold arrays, which do not compare
            pass
        self._put(position, edited)
        self._scorer.revise(list(self.lines.items()))
        return True

    def delete(self, names: Iterable[str]) -> bool:
        """Whether any of these messages, which the channel holds, was still there."""
        positions = {self._positions[name] for name in names} - self.deleted
        for position in positions:
            old = self.lines[position]
            link = {name: getattr(old, name) for name in _KEPT_OF_DELETED}
            self._put(position, Message(kind="system", text="", **link))
            self.deleted.add(position)
            self.versions.pop(position, None)
            if position < self.count - HISTORY:  # it was held only for being the opener
                self._forget(position)
        if positions:
            written = [at for at, line in self.lines.items() if line.kind != "system"]
            self._opener, self._written = next(iter(written), None), written[-LIVE_CONTEXT:]
            self._scorer.revise(list(self.lines.items()))
        return bool(positions)

    def make_up_id(self, first_id: int) -> str:
        """For the next message, which has none."""
        self.made_up.add(self.count)
        return free_name(str(first_id + self.count), self._positions)

    def answer_to(self, message: Message) -> Message | None:
        """The answer that stands, if the id is a repeat. Only a review changes it."""
        if (position := self._positions.get(str(message.id))) is None:
            return None
        if position in self.made_up and self.lines[position].text != message.text:
            raise ReplyGraphError(
                f"the id {message.id!r} was given to an earlier message, which had none; "
                "state the ids of all messages of a channel, or of none"
            )
        if message.reviewed:
            self.review(position, message)
        return self.lines[position]

    def review(self, position: int, review: Message) -> None:
        """The message takes its replies along, and a whole thread if it is the first of one."""
        old = self.lines[position]
        if any(self._positions.get(name, -1) > position for name in review.reply_to or ()):
            raise ReplyGraphError(f"message {old.id!r} cannot answer a later message")
        header = header_of(review)._replace(
            thread=header_of(old).thread or header_of(review).thread
        )
        parent, thread = self._known(position, header)
        link, _ = self._chooser.link(position, header, parent, thread, None, self)
        members = [at for at, line in self.lines.items() if line.thread == old.thread]
        self._put(position, with_link(replace(old, reviewed=review.reviewed), link))
        if link.thread == old.thread:
            return
        if members[0] == position and (given := header_of(old).thread) is not None:
            self.moved[given] = position
        moved = {position}
        for at in members:
            line = self.lines[at]
            is_guess_in_given_thread = line.inferred == ("reply_to",)
            answers_moved = self._links[at][0] in moved
            follows = answers_moved and not is_guess_in_given_thread
            if at > position and (follows or members[0] == position):
                moved.add(at)
                inferred = tuple(sorted({*(line.inferred or ()), *link.inferred}))
                self._put(at, replace(line, thread=link.thread, inferred=inferred))
            elif at > position and answers_moved:  # the guess would now cross threads
                unknown = replace(line, reply_to=None, confidence=None, alternatives=None)
                self._put(at, replace(unknown, inferred=()))

    def add(self, message: Message) -> Message:
        """The message has an id that the channel does not hold."""
        position, header = self.count, header_of(message)
        parent, thread = self._known(position, header)
        self._scorer.note(position, message)
        scored = self._score(message, thread) if header.needs_scores else None
        link, _ = self._chooser.link(position, header, parent, thread, scored, self)
        if self._confidence.rejects(link):
            own = thread or new_thread_name(header, self.given_names)
            link = left_unknown(link, self._confidence.alternatives)._replace(thread=own)
        linked = with_link(message, link)
        if (
            header.reviewed == "corrected"
            and header.thread
            and header.thread not in self.given_names
        ):
            self.moved.setdefault(header.thread, position)
        self._keep(position, linked)
        return linked

    def _known(self, position: int, header: Header) -> tuple[int, str | None]:
        """The given parent and thread, with the reviews followed as `link` follows them."""
        thread = header.thread
        if thread is not None and not header.is_linked:
            opener = self.moved.get(thread, self._positions.get(thread, position))
            if opener < position and self.lines[opener].reviewed == "corrected":
                thread = self.thread_at(opener)
        if header.reply_to is None:
            return NEVER, thread
        if not header.reply_to:
            if thread is None or (header.reviewed and self._began_before(thread, position)):
                is_own = position in self.lines and self.thread_at(position) == header.id
                thread = header.id if is_own else new_thread_name(header, self.given_names)
            return position, thread
        if (parent := self._positions.get(header.reply_to[0], position)) == position:
            return position, thread
        if header.reviewed or thread is None:
            return parent, self._links[parent][2]
        is_carried = (
            not header.is_linked
            and self._follows_correction(parent)
            and self._began_before(thread, position)
        )
        return parent, self._links[parent][2] if is_carried else thread

    def _began_before(self, thread: str, position: int) -> bool:
        """It reads all the lines, so it is asked last."""
        return thread in self.given_names and self._positions_in(thread)[0] < position

    def _follows_correction(self, position: int) -> bool:
        """Whether the message is a corrected one, or hangs from one by given links."""
        while position in self.lines and self.lines[position].reviewed != "corrected":
            given = self._links[position][1]
            position = given if given != position else NEVER
        return position in self.lines

    def _score(self, message: Message, thread: str | None) -> MessageScores:
        position = self.count
        wanted = self._scorer.context
        oldest = self._written[-wanted] if len(self._written) >= wanted else 0
        context = range(max(oldest, position + 1 - LIVE_LINES), position + 1)
        opener = position if self._opener is None else self._opener
        earlier = [opener, *context[:-1]] if opener < context.start else list(context[:-1])
        known = [*map(self._links.__getitem__, earlier), (NEVER, NEVER, thread)]
        links, parents, threads = map(list, zip(*known, strict=True))
        plan = BlockPlan(opener, context, [position], parents, threads)
        lines = [*map(self.lines.__getitem__, earlier), message]
        scores = self._scorer.score(
            plan.block(lines),
            [*earlier, position],
            lambda: plan._replace(parents=links).local_parents(lines),
        )
        return next(self._chooser.by_message(scores, plan.positions))

    def _put(self, position: int, message: Message) -> None:
        if position in self.lines:
            self._leave_thread(self.lines[position])
        parent = (
            self._positions.get(message.reply_to[0], position) if message.reply_to else position
        )
        is_given = message.reply_to is not None and not has_inferred_link(message)
        self._links[position] = (parent, parent if is_given else NEVER, header_of(message).thread)
        self.lines[position] = self.by_id[str(message.id)] = message
        self._positions[str(message.id)] = position
        self.given_names[str(message.thread)] += 1

    def _keep(self, position: int, message: Message) -> None:
        self._put(position, message)
        if message.kind != "system":
            self._opener = position if self._opener is None else self._opener
            self._written = [*self._written[-LIVE_CONTEXT:], position]
        self.count = position + 1
        if position - HISTORY in self.lines and position - HISTORY != self._opener:
            self._forget(position - HISTORY)

    def _forget(self, position: int) -> None:
        message = self.lines.pop(position)
        self.made_up.discard(position)
        self.deleted.discard(position)
        self.versions.pop(position, None)
        if message.reviewed:
            self.moved = {thread: at for thread, at in self.moved.items() if at != position}
        del self._links[position], self._positions[str(message.id)], self.by_id[str(message.id)]
        self._leave_thread(message)

    def _leave_thread(self, message: Message) -> None:
        self.given_names[str(message.thread)] -= 1
        if not self.given_names[str(message.thread)]:
            del self.given_names[str(message.thread)]

    def id_at(self, position: int) -> str:
        return str(self.lines[position].id)

    def thread_at(self, position: int) -> str:
        return str(self.lines[position].thread)

    def members(self, thread: str) -> tuple[int, Sequence[int]]:
        found = [at for at in self._positions_in(thread) if at not in self.deleted]
        return len(found), found

    def _positions_in(self, thread: str) -> list[int]:
        """A thread that is named after a message includes it, whatever that was linked to."""
        return [
            position
            for position, line in self.lines.items()
            if line.thread == thread or (line.id == thread and line.kind != "system")
        ]
