"""A stream's methods as JSON: a message, an event or a request in, and one object out."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from replygraph.errors import ReplyGraphError
from replygraph.messages import Message
from replygraph.readers.events.changes import Deleted, Ignored
from replygraph.stream.core import Stream
from replygraph.writers.jsonl import json_text, lines_of

_METHODS = ("edit", "delete", "correct", "waiting")


def answer(stream: Stream, record: Any) -> str:
    """The line that answers it. A request has one key, a method's name, with its arguments."""
    if isinstance(record, dict) and len(record) == 1 and next(iter(record)) in _METHODS:
        result = _call(stream, *next(iter(record.items())))
    else:
        result = stream.add(record)
    match result:
        case Message():
            return lines_of([result])
        case Deleted():
            return json_text({"deleted": result.ids, "channel": result.channel}) + "\n"
        case Ignored():
            return json_text({"ignored": result.event}) + "\n"
    return json_text({"waiting": list(map(asdict, result))}) + "\n"


def _call(stream: Stream, name: str, arguments: object) -> Any:
    method = getattr(stream, name)
    signature = inspect.signature(method)
    keys = ", ".join(signature.parameters)
    if not isinstance(arguments, Mapping):
        raise ReplyGraphError(f"'{name}' takes an object, whose keys may be: {keys}")
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise ReplyGraphError(f"'{name}': {error}; its keys may be: {keys}") from None
    return method(**arguments)
