"""Which column or key is which field, and turning a row or an object into a message."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from replygraph.errors import logger
from replygraph.instances import is_instance
from replygraph.messages import COLUMNS, RARE_FIELDS, Message, Review, new_message
from replygraph.readers.nested_keys import leaves, with_nested
from replygraph.readers.unused_columns import warn_of_lacking
from replygraph.readers.values import PARSERS, Parsers, as_text, identifier, is_unknown, plain

# The usual column names for each field: in order of preference, and without case, spaces, _ and -.
_NAMES = {
    "text": "text message content body",
    "id": "id messageid",
    "author": "author user username sender speaker from",
    "time": "timestamp time datetime createdat ts",
    "date": "date",
    "channel": "channel room",
    "reply_to": "replyto parentid inreplyto",
    "thread": "thread threadid",
}
# Too vague to be taken from an object that has our own `text`.
_LAST_RESORT = {
    "text": "messagetext comment utterance",
    "id": "msgid commentid",
    "author": "authorname sendername displayname nickname nick name",
    "author_id": "authorid userid senderid speakerid fromid",
    "time": "sentat createdutc timestampms start starttime created",
    "channel": "channelname channelid roomid",
    "reply_to": "replytoid inreplytoid replytomessageid parent",
    "thread": "threadts",
    **{field: field for field in ("mentions", "kind", "confidence", "inferred", "meta")},
}
_IGNORED = re.compile(r"[\s_\-\ufeff\u200b]+")

_KEEP_TEXT = frozenset({as_text, identifier})  # parsers that need not be called for a string
_COMMON_WORDS = ("kind", "confidence")  # in a table they may well mean something else
_PERSON_NAMES = ("display_name", "displayName", "nickname", "name", "username", "login")
_CLOCK_ALONE = re.compile(r"\D{0,4}\d{1,2}[:.]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?(?![\d./])")
_MIDNIGHT = re.compile(r"[ T]00:00:00$")
_KIN = {"author": "author_id", "time": "date"}  # either of a pair will do
_MOST_FIRST_GAPS = 200  # records without text, before the first that has one
SAMPLES = 20  # the first records, whose unused columns a warning may name
_AN_INSTANCE = (
    "a ranking instance, not a message; `rank`, `evaluate`, `topics` and "
    "`train --architecture topic-discourse` read those"
)


class _Step(NamedTuple):
    """How one key fills one field. A hint fills it only if its value fits."""

    key: Any
    field: str
    parse: Callable[[Any], Any]
    is_hint: bool


class _Plan(NamedTuple):
    """How to read all records that have the same keys, worked out once."""

    steps: list[_Step]
    others: list[Any]  # the keys that go to `meta`
    day: Any  # the key of a date that stands beside the time
    rare: dict[str, Any]  # the key of each rare field among the others
    is_linked: bool  # it has `inferred`, so `link` wrote it
    has_text: bool


def plain_name(name: object) -> str:
    """A column's name without case, spaces, _ and -."""
    return _IGNORED.sub("", str(name)).casefold()


def match_columns(
    keys: Collection[Any], named: Mapping[str, str] | None, *, loosely: bool = True
) -> dict[str, Any]:
    """Each field's key. Those that the user `named` come first, then our own names.

    `loosely` also takes vague names, such as `comment` and `name`.
    """
    if named and isinstance(keys, Mapping):
        keys = with_nested(keys, [name for name in named.values() if "." in name])
    by_name = {plain_name(key): key for key in reversed(list(keys))}
    found = {}
    for field, name in (named or {}).items():
        if name and (name in keys or plain_name(name) in by_name):
            found[field] = name if name in keys else by_name[plain_name(name)]
    choices = [(field, field) for field in COLUMNS if field in keys]
    for table in (_NAMES, _LAST_RESORT) if loosely else (_NAMES,):
        for field, names in table.items():
            choices += [(field, by_name[name]) for name in names.split() if name in by_name]
    for field, key in choices:
        if field not in found and field not in (named or ()) and key not in found.values():
            found[field] = key
    return found


def text_column(keys: Collection[Any], named: Mapping[str, str] | None) -> Any:
    """The key that holds the text, or None."""
    return match_columns(keys, named).get("text")


def is_message(found: Collection[str], *, needs_text: bool) -> bool:
    """Whether these fields, as `match_columns` finds them, are enough for a message."""
    return "text" in found or (not needs_text and ("reply_to" in found or "thread" in found))


def no_text(keys: Collection[Any], named: Mapping[str, str] | None) -> str:
    """The end of an error about a record with no key for the text."""
    if isinstance(keys, Mapping):
        keys = [name for name, _ in leaves(keys)]
    if name := (named or {}).get("text"):
        return f"no {name!r} field for the text, only {list(keys)!r:.200}"
    return (
        f"no 'text' field, only {list(keys)!r:.200}; "
        "name the one that holds the messages, as in --column text=NAME"
    )


class RecordReader:
    """Turns dicts, such as a table's rows or JSON objects, into messages. Call it with each.

    Outside a table, an object that has our `text` is in our own format. There a key such as
    `user` is only a hint: it fills its field if it fits, and stays in `meta` like any other.

    With `allows_gaps`, a record with an author or a time may lack the text, as a photo does,
    provided that others have it.
    """

    def __init__(
        self,
        columns: Mapping[str, str] | None = None,
        *,
        is_table: bool = False,
        parsers: Parsers = PARSERS,
        needs_text: bool = True,
        allows_gaps: bool = False,
    ) -> None:
        self._needs_text, self._allows_gaps = needs_text, allows_gaps
        self._nested = [name for name in (columns or {}).values() if "." in name]
        self._found: set[str] = set()  # the fields that some record has a key for
        self._samples: list[Mapping[Any, Any]] = []
        self._is_foreign = is_table
        self._gaps, self._first_gap = 0, ""
        self._columns, self._is_table, self._parsers = columns or {}, is_table, parsers
        self._unseen = {field: name for field, name in self._columns.items() if name}
        self._hinted_ids: set[tuple[str | None, str]] = set()
        self._plan = lru_cache(maxsize=1024)(self._make_plan)

    def __call__(self, record: object) -> Message:
        """Raises ValueError with the field and the cause."""
        if type(record) is not dict:
            if isinstance(record, Message):
                known = (name for name in RARE_FIELDS if getattr(record, name) is not None)
                return from_record({name: getattr(record, name) for name in (*COLUMNS, *known)})
            if not isinstance(record, Mapping):
                raise ValueError(f"a message is an object with a 'text' field, not {record!r:.40}")
        if self._nested:
            record = with_nested(record, self._nested)
        steps, other_keys, day, rare, is_linked, has_text = self._plan(tuple(record))
        if not has_text and self._needs_text:
            self._note_gap(record, steps)
        others = {key: record[key] for key in other_keys} if other_keys else {}
        if others and len(self._samples) < SAMPLES:
            self._samples.append(others)
        values: dict[str, Any] = {"text": ""}
        for key, field, parse, is_hint in steps:
            value = record[key]
            if day is not None and field == "time":
                value = _with_day(value, day, others)
            if type(value) is str:
                if not value:
                    continue
                if parse in _KEEP_TEXT and not is_hint:
                    values[field] = value
                    continue
            elif value is None or is_unknown(value := plain(value)):
                continue
            try:
                if field == "author" and isinstance(value, dict):
                    values = _person(value) | values
                    others[key] = value
                elif is_hint and field == "id":
                    values |= self._hinted_id(value, record, steps)
                else:
                    values[field] = parse(value)
            except ValueError as error:
                if self._is_table and field in _COMMON_WORDS and field not in self._columns:
                    others[key] = value
                elif not is_hint:
                    raise ValueError(self._fault(key, field, value, error)) from None
        for field, key in rare.items():
            if field == "reviewed":
                _take_review(values, others, key, is_linked=is_linked)
            else:
                values[field] = self._take_rare(field, others, key, is_linked=is_linked)
        if meta := values.get("meta"):
            if clashes := [name for name in others if name in meta]:
                raise ValueError(f"'{clashes[0]}' stands both inside 'meta' and beside it")
            others = {**meta, **others}
        values["meta"] = others
        return new_message(**values)

    @property
    def remembers_ids(self) -> bool:
        """Whether what it makes of a record now depends on the earlier ones."""
        return bool(self._hinted_ids)

    def forget_records(self) -> None:
        self._hinted_ids.clear()
        self._samples.clear()

    def finish(self, name: str, found_elsewhere: Collection[str] = ()) -> None:
        """At the end of the file `name`, tell of what no record had. Raises ValueError.

        `found_elsewhere` has the fields of the file's records that other readers were given.
        """
        if self._gaps and "text" not in self._found:
            raise ValueError(self._first_gap)
        if self._gaps:
            logger.warning(
                "%s: %d records are read as messages with no text; the first has %s",
                name,
                self._gaps,
                self._first_gap.partition("; ")[0],
            )
        for field, column in self._unseen.items():
            logger.warning("%s: no message has the field %r, named for %r", name, column, field)
        known = self._found.union(self._columns, found_elsewhere)
        lacking = [field for field, kin in _KIN.items() if known.isdisjoint((field, kin))]
        if lacking and self._needs_text and "inferred" not in known:
            warn_of_lacking(name, lacking, self._samples, is_table=self._is_foreign)

    def _note_gap(self, record: Mapping[Any, Any], steps: list[_Step]) -> None:
        is_posted = any(step.field in ("author", "author_id", "time") for step in steps)
        is_hopeless = self._gaps >= _MOST_FIRST_GAPS and "text" not in self._found
        if not (self._allows_gaps and is_posted) or is_hopeless:
            raise ValueError(no_text(record, self._columns))
        self._gaps += 1
        self._first_gap = self._first_gap or no_text(record, self._columns)

    def _take_rare(self, field: str, others: dict[Any, Any], key: str, *, is_linked: bool) -> Any:
        """Other programs use the word too, so whatever is not plainly ours stays for `meta`."""
        value = plain(others[key])
        try:
            found = None if is_unknown(value) else self._parsers[field](value)
        except ValueError:
            return None
        if not (found or is_linked):
            return None
        del others[key]
        return found

    def _hinted_id(
        self, value: object, record: Mapping[Any, Any], steps: list[_Step]
    ) -> dict[str, str]:
        """The id from a key such as `message_id`, unless its channel has had that id already."""
        channels = (str(record[step.key]) for step in steps if step.field == "channel")
        key = next(channels, None), identifier(value)
        is_new = key not in self._hinted_ids
        self._hinted_ids.add(key)
        return {"id": key[1]} if is_new else {}

    def _make_plan(self, keys: tuple[Any, ...]) -> _Plan:
        is_own = "text" in keys and not self._is_table
        if not self._is_table and "text" not in self._columns and is_instance(dict.fromkeys(keys)):
            raise ValueError(_AN_INSTANCE)
        found = match_columns(keys, self._columns, loosely=not is_own)
        self._found.update(found)
        self._is_foreign |= "text" in found and not is_own
        for field in found:
            self._unseen.pop(field, None)
        named = {found[field] for field in self._columns if field in found}
        day = found.pop("date", None)
        if day is not None and "time" not in found:
            found["time"], day = day, None
        if is_own and day not in named and found.get("time") == "time":
            day = None
        steps = [
            _Step(key, field, self._parsers[field], is_own and key != field and key not in named)
            for field, key in found.items()
        ]
        used = [step.key for step in steps if not step.is_hint]
        others = [key for key in keys if key not in used]
        by_name = {plain_name(key): key for key in others} | {key: key for key in others}
        spellings = ((field, name) for field in RARE_FIELDS for name in (plain_name(field), field))
        rare = {field: by_name[name] for field, name in spellings if name in by_name}
        return _Plan(steps, others, day, rare, "inferred" in found, "text" in found)

    def _fault(self, key: object, field: str, value: object, error: ValueError) -> str:
        if isinstance(value, dict) and next(iter(value), None) == "0":
            return f"'{key}' holds a whole column; from pandas, use to_json(orient='records')"
        cause = f"'{key}': {error}"
        inside = leaves(value, f"{key}.") if isinstance(value, Mapping) else ()
        if texts := {name: len(each) for name, each in inside if isinstance(each, str)}:
            usual = (name for name in texts if text_column([name.rpartition(".")[2]], None))
            best = next(usual, None) if field == "text" else None
            flag = shlex.quote(f"{field}={best or max(texts, key=texts.__getitem__)}")
            return f"{cause}. Name the key inside it, as in --column {flag}"
        if field != "text" and (self._is_table or key != field):
            cause += f". If this is not the {field}, name the right column, or none: "
            cause += f"--column {field}="
        return cause


from_record = RecordReader()


def _take_review(
    values: dict[str, Any], others: dict[Any, Any], key: str, *, is_linked: bool
) -> None:
    """Move a review from `others` to `values`. What is not plainly ours stays for `meta`."""
    value = plain(others[key])
    review = value.strip().lower() if isinstance(value, str) else None
    if review in get_args(Review) and values.get("reply_to") is not None:
        values["reviewed"] = review
        del others[key]
        if "reply_to" in (inferred := values.get("inferred") or ()):  # marked by hand
            values |= {"confidence": 1.0, "inferred": None}
            if "thread" in inferred:
                values["thread"] = None
    elif is_linked and is_unknown(value):
        del others[key]


def _person(person: Mapping[str, Any]) -> dict[str, Any]:
    """The author and their id, from an object that stands for a person."""
    name = next((person[key] for key in _PERSON_NAMES if person.get(key)), None)
    known = {"author": name, "author_id": person.get("id")}
    if all(map(is_unknown, known.values())) and person:
        raise ValueError(f"expected text, or an object with a name, found {person!r:.40}")
    return {field: identifier(value) for field, value in known.items() if not is_unknown(value)}


def _with_day(time: Any, key: Any, others: Mapping[Any, Any]) -> Any:
    """A table may have the date in one column and the time of day in another."""
    if is_unknown(day := plain(others[key])):
        return time
    if is_unknown(plain(time)):
        return day
    clock = str(time).strip()
    return f"{_MIDNIGHT.sub('', str(day).strip())} {clock}" if _CLOCK_ALONE.match(clock) else time
