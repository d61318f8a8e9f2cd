"""Keeping a stream's file to itself, and up to date."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from replygraph.errors import ReplyGraphError, logger
from replygraph.files import failure_named, remove_drafts

# A save writes the whole state, so a large state is saved less often.
_LEAST_MESSAGES, _SHARE_OF_STATE = 200, 0.1
_LEAST_SECONDS, _TIMES_A_SAVE = 2, 20


@contextmanager
def held_alone(state: Path) -> Iterator[None]:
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


class Autosave:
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

    def save_now(self) -> None:
        self._save_for(max(self._left, _LEAST_MESSAGES))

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
                self.save_now()
            except ReplyGraphError as error:
                logger.warning("%s", error)

    def _save_for(self, messages: int) -> None:
        start = time.monotonic()
        self._save(messages)
        self._left = messages
        self._seconds = max(_LEAST_SECONDS, _TIMES_A_SAVE * (time.monotonic() - start))
