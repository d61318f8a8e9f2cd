"""The guessed replies that a correction took out of their given thread, in a later export.

The export still has them in the old thread. With their guesses beside that thread,
`follow_reviews` can take them along again.
"""

from dataclasses import replace

from replygraph.linking.known import MEMORY, Storage
from replygraph.messages import Message, has_inferred_link


class Carried:
    """`add` the messages of a linked file, and then `merge` its repeats, each in their order."""

    def __init__(self, storage: Storage = MEMORY) -> None:
        # For each corrected message and all that hang from it: its thread in the linked file, and
        # in the export if that has it along with its correction.
        self._linked, self._stated = storage.new_dict(), storage.new_dict()
        self._has_any = False

    def add(self, old: Message) -> bool:
        """Whether it is a correction, or hangs from one."""
        if old.reviewed == "corrected":
            self._has_any = True
        elif not (self._has_any and self._hangs(old)):
            return False
        self._linked[_key(old, old.id)] = old.thread
        return True

    def merge(self, new: Message, old: Message) -> Message | None:
        """The export's version of a message. None where no correction has a say in its link."""
        if not self._has_any or new.thread is None or new.inferred is not None:
            return None
        above = self._stated.get(_parent_key(old))
        hangs = self._hangs(old)
        if old.reviewed == "corrected" or (hangs and above is not None):
            self._stated[_key(old, old.id)] = new.thread
        if new.reviewed or not old.reply_to or self._linked.get(_parent_key(old)) is None:
            return None
        if not hangs:
            return new if has_inferred_link(old) else None  # it was left behind, and stays so
        if new.reply_to not in (None, old.reply_to):
            return None
        if above is None:  # the export begins after the correction, so it cannot say what moved
            thread, inferred = old.thread, old.inferred
        elif above == new.thread and new.reply_to is None and has_inferred_link(old):
            thread, inferred = new.thread, ("reply_to",)
        else:
            return None
        return replace(
            new,
            reply_to=old.reply_to,
            thread=thread,
            confidence=old.confidence,
            inferred=inferred,
            alternatives=old.alternatives,
        )

    def _hangs(self, old: Message) -> bool:
        is_linked = old.inferred is not None and old.thread is not None
        return is_linked and self._linked.get(_parent_key(old)) == old.thread


def _key(message: Message, name: str | None) -> str:
    return repr((message.channel, name))


def _parent_key(message: Message) -> str:
    return _key(message, message.reply_to[0] if message.reply_to else None)
