"""The caches that hold users' words, so that a deleted message can be cleared out of all."""

from typing import Protocol, TypeVar
from weakref import WeakSet


class _Cache(Protocol):
    def cache_clear(self) -> None: ...


Cache = TypeVar("Cache", bound=_Cache)

_caches: WeakSet[_Cache] = WeakSet()


def holds_text(cache: Cache) -> Cache:
    """Register a cache, such as a function under `lru_cache`, for as long as it lives."""
    _caches.add(cache)
    return cache


def clear_text_caches() -> None:
    for cache in list(_caches):
        cache.cache_clear()
