"""Where linking keeps its lists and dicts. `archive.spill` has a storage on disk."""

from collections.abc import Iterable
from typing import Any


class Storage:
    """This one is in memory.

    Code that takes a storage may only append, index, iterate, `get` and test `in`.
    """

    def new_list(self, items: Iterable[Any] = (), *, chunk: int | None = None) -> list[Any]:
        """On disk, `chunk` items are read and written at a time."""
        return list(items)

    def new_dict(self) -> dict[str, Any]:
        return {}


MEMORY = Storage()
