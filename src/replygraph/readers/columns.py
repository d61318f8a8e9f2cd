"""Which of a table's columns, or of an object's keys, is which field of a message."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from replygraph.messages import COLUMNS

# In order of preference, and without case, spaces, _ and -.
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


def plain_name(name: object) -> str:
    return _IGNORED.sub("", str(name)).casefold()


def match_columns(
    keys: Collection[Any], named: Mapping[str, str] | None, *, loosely: bool = True
) -> dict[str, Any]:
    """Each field's key. Those that the user `named` come first, then our own names."""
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
    return match_columns(keys, named).get("text")


def no_text(keys: Collection[Any], named: Mapping[str, str] | None) -> str:
    if name := (named or {}).get("text"):
        return f"no {name!r} field for the text, only {list(keys)!r:.200}"
    return (
        f"no 'text' field, only {list(keys)!r:.200}; "
        "name the one that holds the messages, as in --column text=NAME"
    )
