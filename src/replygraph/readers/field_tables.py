"""Reading a JSON export by a table that says where each field of a message lies in its records.

A path is written `from.user.id`. A number in it picks an item of a list, and `*` takes them all.
Of the paths in `text | content`, the first that has a value counts.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from replygraph.messages import new_message
from replygraph.readers import limits
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Roster, Schema, as_mentions, to_struct
from replygraph.readers.json_documents import Header
from replygraph.readers.values import PARSERS, as_text, check_depth, identifier

Getter = Callable[[Any], Any]
# The channel's name, from the object around the records and the `channel` that a record states.
ChannelOf = Callable[[Content, Header, str | None], str | None]

# What a table may name beside the fields of a message.
_STEERING: Mapping[str, Getter] = {
    "skip": bool,  # the record is no message
    "handle": identifier,  # a second name by which the author is mentioned
    "replies": lambda value: to_struct(value, list, "a list"),  # the records of its thread
}


class Rule:
    """A field that a function makes of the values at some paths. A missing value is None.

    Where the record has none of them, the function is not called.
    """

    def __init__(self, make: Callable[..., Any], *paths: str) -> None:
        self.make, self.paths = make, paths


class _Step(NamedTuple):
    """How to fill one field. `parse` is None for a key of `meta`."""

    name: str
    get: Getter
    parse: Getter | None
    takes_text: bool  # a string needs no parsing
    path: str


class FieldTable:
    """A platform's records. `fields` has a path or a `Rule` for each field, and for `meta.KEY`.

    With `ids_repeat`, the id is only a time, and repeats are numbered. With `at_mentions`, an
    @ before the name of an earlier author is a mention.
    """

    def __init__(
        self,
        what: str,
        fields: Mapping[str, str | Rule],
        *,
        ids_repeat: bool = False,
        at_mentions: bool = False,
    ) -> None:
        self.schema = Schema(dict, what)
        self._what, self._fields = what, fields
        self._ids_repeat, self._at_mentions = ids_repeat, at_mentions
        self._steps = lru_cache(maxsize=1024)(self._steps_for)

    def read(
        self,
        content: Content,
        records: Iterable[tuple[Header, Any]],
        channel_of: ChannelOf | None = None,
    ) -> Iterator[Located]:
        """The messages of these records and their replies, by the number of the record or line."""
        last_header = last_stated = channel = None
        roster, repeats = Roster(), Counter[str]()
        for header, record in records:
            for values in self._thread(record):
                stated = values.get("channel")
                if header is not last_header or stated != last_stated:
                    last_header, last_stated = header, stated
                    channel = channel_of(content, header, stated) if channel_of else stated
                    roster = content.context.shared((self, channel), Roster)
                    # The parts of one export count on, and another export counts anew.
                    key = self, channel, content.source.place.parent
                    repeats = content.context.shared(key, Counter)
                values["channel"] = channel
                if self._ids_repeat and (name := values.get("id")):
                    count = repeats[name] = repeats.get(name, 0) + 1
                    values["id"] = name if count == 1 else f"{name}-{count}"
                if values.pop("replies", None):
                    values["thread"] = values.get("id")
                if self._at_mentions:
                    _find_mentions(values, roster)
                yield content.record or content.line, new_message(**values)

    def _thread(self, record: object) -> Iterator[dict[str, Any]]:
        """The fields of a record, and then those of the replies that it holds."""
        root = self._values(record)
        replies = root.get("replies", ())
        if root.pop("skip", False):
            return
        stated = root.get("channel")
        yield root  # its id is final after this
        for reply in map(self._values, replies):
            reply.pop("replies", None)
            if not reply.pop("skip", False):
                yield reply | {"channel": stated, "thread": root.get("id")}

    def _values(self, record: object) -> dict[str, Any]:
        """The fields that one record gives. Raises ValueError."""
        if type(record) is not dict or not (steps := self._steps(tuple(record))):
            raise ValueError(f"not {self._what}: {record!r:.60}")
        meta: dict[str, Any] = {}
        values: dict[str, Any] = {"text": "", "meta": meta}
        for name, get, parse, takes_text, path in steps:
            try:
                value = get(record)
                if not value and (parse is None or type(value) not in (int, float)):
                    continue
                if parse is None:
                    meta[name] = value
                    if type(value) in (dict, list):
                        check_depth(value, limits.NESTING + 1, limits.NESTING)
                elif takes_text and type(value) is str:
                    values[name] = value
                elif value == value:  # not NaN
                    values[name] = parse(value)
            except ValueError as error:
                raise ValueError(f"not {self._what}: {error}, at {path}") from None
            except (TypeError, AttributeError, LookupError):
                raise ValueError(f"not {self._what}: a value of another type at {path}") from None
        return values

    def _steps_for(self, keys: tuple[str, ...]) -> list[_Step]:
        """Records with the same keys share their steps, which leave out what they lack."""
        steps = []
        for name, place in self._fields.items():
            paths = place.paths if isinstance(place, Rule) else (place,)
            present = [
                [each for each in map(str.strip, path.split("|")) if each.split(".")[0] in keys]
                for path in paths
            ]
            if not any(present):
                continue
            getters = [_first_of([_getter(each.split(".")) for each in p]) for p in present]
            get = _applied(place.make, getters) if isinstance(place, Rule) else getters[0]
            parse = None if name.startswith("meta.") else _STEERING.get(name) or PARSERS[name]
            path = " or ".join(each for choices in present for each in choices)
            is_text = parse in (identifier, as_text)
            steps.append(_Step(name.removeprefix("meta."), get, parse, is_text, path))
        return steps


def _find_mentions(values: dict[str, Any], roster: Roster) -> None:
    handle = values.pop("handle", None)
    if author := values.get("author"):
        roster.add(values.get("author_id") or author, handle, author)
    if "@" in values["text"]:
        values["mentions"] = as_mentions(roster.mentioned(values["text"]))


def _getter(path: Sequence[str], *, is_top: bool = True) -> Getter:
    """At the top, the record is known to have the path's first key."""
    key = path[0]
    if len(path) == 1 and is_top:
        return itemgetter(key)
    rest = _getter(path[1:], is_top=False) if path[1:] else None
    if key == "*" and rest:
        return lambda items: [found for item in items if item and (found := rest(item))]
    if key.isdigit() and rest:
        index = int(key)
        return lambda items: rest(items[index]) if len(items) > index else None
    if rest:
        return lambda record: rest(inner) if (inner := record.get(key)) else None
    return lambda record: record.get(key)


def _first_of(getters: Sequence[Getter]) -> Getter:
    if len(getters) == 1:
        return getters[0]

    def first(record: Any) -> Any:
        for get in getters:
            if (value := get(record)) or value == 0:
                return value
        return None

    return first


def _applied(make: Callable[..., Any], getters: Sequence[Getter]) -> Getter:
    if len(getters) > 1:
        return lambda record: make(*[get(record) for get in getters])
    (get,) = getters
    return lambda record: make(value) if (value := get(record)) else None
