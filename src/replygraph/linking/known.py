"""What the input already knows: its links and reviews, and the threads that follow from them.

A person's review outranks the platform, and the platform outranks the model.
The page has the same rules in script/threading.js, and a test compares the two.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from replygraph.arrays import NEVER, Indices
from replygraph.messages import Alternative, Message, Review, free_name, new_message


class Storage:
    """Where linking keeps its lists and dicts: here in memory, and in `archive.spill` on disk.

    Code that takes a storage may only append, index, iterate, `get` and test `in`.
    """

    def new_list(self, items: Iterable[Any] = (), *, chunk: int | None = None) -> list[Any]:
        """On disk, `chunk` items are read and written at a time."""
        return list(items)

    def new_dict(self) -> dict[str, Any]:
        return {}


MEMORY = Storage()


class Link(NamedTuple):
    """The fields of a linked message. `parent` is a position: the message's own if it has none."""

    parent: int
    reply_to: tuple[str, ...] | None
    thread: str
    confidence: float | None
    inferred: tuple[str, ...]
    alternatives: tuple[Alternative, ...] | None


class Header(NamedTuple):
    """A message without its text. `kept` is its link from an earlier run, with no position.

    `is_linked`: it comes from a file that we wrote, and not straight from a platform.
    `guess` is the id of the parent that was inferred there.
    """

    id: str
    kind: str
    reply_to: tuple[str, ...] | None
    thread: str | None
    kept: Link | None = None
    reviewed: Review | None = None
    is_linked: bool = False
    guess: str | None = None

    @property
    def needs_scores(self) -> bool:
        return self.reply_to is None and self.kept is None and self.kind != "system"


def header_of(message: Message, *, keep_inferred: bool = False) -> Header:
    """What linking needs of a message. A guess is dropped, unless it is to be `kept`."""
    reply_to, thread, inferred, kept = message.reply_to, message.thread, message.inferred, None
    if keep_inferred and inferred is not None and thread is not None:
        kept = Link(NEVER, reply_to, thread, message.confidence, inferred, message.alternatives)
    guess = reply_to[0] if reply_to and inferred and "reply_to" in inferred else None
    if inferred:
        reply_to = None if "reply_to" in inferred else reply_to
        thread = None if "thread" in inferred else thread
    name, is_linked = str(message.id), inferred is not None
    return Header(name, message.kind, reply_to, thread, kept, message.reviewed, is_linked, guess)


def with_link(message: Message, link: Link) -> Message:
    return new_message(
        channel=message.channel,
        id=message.id,
        author=message.author,
        author_id=message.author_id,
        time=message.time,
        kind=message.kind,
        text=message.text,
        mentions=message.mentions,
        reply_to=link.reply_to,
        thread=link.thread,
        confidence=link.confidence,
        inferred=link.inferred,
        meta=message.meta,
        reviewed=message.reviewed,
        alternatives=link.alternatives,
        question_review=message.question_review,
    )


@dataclass(frozen=True)
class KnownLinks:
    """For each message of a channel, its first parent's position or NEVER, and its thread or None.

    A message that starts a thread, or whose parent is not in the channel, is its own parent.
    `first_members` has a position for each of those threads.
    """

    parents: Sequence[int]
    threads: Sequence[str | None]
    first_members: Mapping[str, int]


@dataclass(frozen=True)
class Known:
    """`KnownLinks` as arrays, with a number for each thread, or NEVER."""

    parents: Indices
    threads: Indices
    thread_names: list[str]


def find_known(channel: Sequence[Message]) -> Known:
    found = known_links(channel)
    return Known(np.array(found.parents, np.int64), *numbered(found.threads))


def numbered(threads: Iterable[str | None]) -> tuple[Indices, list[str]]:
    """A number for each message's thread, or NEVER, and the name of each number."""
    numbers: dict[str, int] = {}
    found = [NEVER if name is None else numbers.setdefault(name, len(numbers)) for name in threads]
    return np.array(found, np.int64), list(numbers)


def known_links(channel: Sequence[Header | Message], storage: Storage = MEMORY) -> KnownLinks:
    """The given parents, and every thread that is given or follows from a given link."""
    parents = storage.new_list(repeat(NEVER, len(channel)))
    threads = storage.new_list(repeat(None, len(channel)))
    first_members = storage.new_dict()
    named = storage.new_dict()  # the position of each id that some message answers
    for index, message in enumerate(channel):
        if message.thread is not None:
            threads[index] = message.thread
            if message.thread not in first_members:
                first_members[message.thread] = index
        if message.reply_to is not None:
            parents[index] = index
            named[message.reply_to[0] if message.reply_to else ""] = NEVER
    if named or first_members:
        for index, message in enumerate(channel):
            if message.id is not None and message.id in named:
                named[message.id] = index
        for index, message in enumerate(channel):
            if message.reply_to and (parent := named.get(message.reply_to[0], NEVER)) != NEVER:
                parents[index] = parent
        _spread_threads(channel, parents, threads, first_members)
    return KnownLinks(parents, threads, first_members)


def _spread_threads(
    channel: Sequence[Header | Message],
    parents: Sequence[int],
    threads: list[str | None],
    first_members: dict[str, int],
) -> None:
    """Give each message its thread where that follows from what is given."""
    if first_members:
        # A platform may name a thread after its opener, and mark only the replies.
        for index, message in enumerate(channel):
            is_unmarked = message.thread is None and message.kind != "system"
            if is_unmarked and first_members.get(str(message.id), -1) > index:
                threads[index] = message.id
        # A parent is in its reply's thread...
        for index in reversed(range(len(channel))):
            if (parent := parents[index]) != NEVER and threads[parent] is None:
                threads[parent] = threads[index]
    # ...and a reply in its parent's.
    for index, (message, parent) in enumerate(zip(channel, parents, strict=True)):
        if parent == NEVER or threads[index] is not None:
            continue
        if message.reply_to:
            threads[index] = threads[parent]
        else:
            name = threads[index] = new_thread_name(message, first_members)
            first_members[name] = index


def new_thread_name(opener: Header | Message, taken: Container[str]) -> str:
    """The opener's id, unless a given thread happens to have that name."""
    return free_name(str(opener.id), taken)


def with_kept_links(
    channel: Sequence[Header], given: KnownLinks, storage: Storage
) -> Sequence[Header]:
    """Earlier guesses count as known, unless the input now puts them, or a parent, elsewhere."""
    headers, moved = storage.new_list(), storage.new_dict()  # by id: the thread now, or ""
    for header, thread in zip(channel, given.threads, strict=True):
        if (kept := header.kept) is None:
            if thread is not None or header.reply_to is not None:
                moved[header.id] = thread or ""
            headers.append(header)
            continue
        above = moved.get(kept.reply_to[0]) if kept.reply_to else None
        if thread is None:
            stays = above is None
        else:
            stays = thread == kept.thread and (
                header.reply_to is not None or above in (None, thread)
            )
        if stays:
            headers.append(header._replace(reply_to=kept.reply_to, thread=kept.thread))
        else:
            moved[header.id] = thread or ""
            headers.append(header._replace(kept=None))
    return headers


def follow_reviews(channel: Sequence[Header], storage: Storage = MEMORY) -> Sequence[Header]:
    """The channel with its given threads as the reviews leave them.

    A reviewed message goes to its parent's thread, or starts one. Its given replies go with it,
    and so does a whole thread of which it is the first message. A correction also takes along the
    guessed replies in its given thread. Where the parent's thread is yet to be inferred, they all
    lose the thread that they had.
    """
    if not any(header.reviewed for header in channel):
        return channel
    parents = known_links(channel, storage).parents
    unreviewed = (
        header._replace(reply_to=None) if header.reviewed else header for header in channel
    )
    stated = known_links(storage.new_list(unreviewed), storage)

    # A group is what no guess holds together. It goes by the position of its first message.
    groups, names, openers = storage.new_list(), storage.new_dict(), storage.new_dict()
    corrected = storage.new_dict()  # the ids of linked corrections and their given replies
    moved = storage.new_dict()  # the position of each correction, and of all that it takes along
    for position, (header, parent, thread) in enumerate(
        zip(channel, parents, stated.threads, strict=True)
    ):
        guessed = moved.get(header.guess or "", NEVER)
        follows_guess = (
            guessed != NEVER and thread is not None and thread == stated.threads[guessed]
        )
        has_parent = parent not in (NEVER, position)
        answers_correction = has_parent and channel[parent].id in corrected
        opener = position
        if thread is not None:
            named_after = position if header.is_linked else corrected.get(thread, position)
            opener = openers[thread] = openers.get(thread, named_after)
        # A linked file no longer says which thread a corrected message came from. So a new reply
        # to it is taken to be from that same thread, unless it opens another.
        is_carried = answers_correction and not header.is_linked and opener != position
        follows = has_parent and (header.reviewed or is_carried or thread == stated.threads[parent])
        if (
            header.reviewed == "corrected"
            or follows_guess
            or (follows and channel[parent].id in moved)
        ):
            moved[header.id] = position
        if follows_guess:
            group, name = groups[guessed], None
        elif follows:
            # A confirmed link was within its thread, so that thread still holds.
            group, name = groups[parent], thread if header.reviewed == "confirmed" else None
        elif header.reviewed and not header.reply_to and (thread is None or opener != position):
            group, name = position, _name_for_start(header, position, stated)
        else:
            group, name = position if opener == position else groups[opener], thread
        groups.append(group)
        if name is not None and str(group) not in names:
            names[str(group)] = name
        if header.is_linked and (header.reviewed == "corrected" or answers_correction):
            corrected[header.id] = position
    return storage.new_list(
        _in_thread(header, names.get(str(group)), is_moved=header.id in moved)
        for header, group in zip(channel, groups, strict=True)
    )


def _in_thread(header: Header, thread: str | None, *, is_moved: bool) -> Header:
    """A guess that went along with a correction still holds in the new thread."""
    if header.thread is None:
        return header
    if is_moved and header.guess and header.kept and thread is not None:
        return header._replace(thread=thread, kept=header.kept._replace(thread=thread))
    return header._replace(thread=thread)


def _name_for_start(header: Header, position: int, stated: KnownLinks) -> str:
    """Its replies may bear that name already, where they come from the file with the review."""
    member = stated.first_members.get(header.id)
    if member is not None and stated.parents[member] == position:
        return header.id
    return new_thread_name(header, stated.first_members)
