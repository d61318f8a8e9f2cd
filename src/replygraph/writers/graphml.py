"""GraphML: a node for each message, and an edge from each reply to each of its parents."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO

from replygraph.messages import Message, columns_for, has_inferred_link, to_record
from replygraph.text.escape import printable
from replygraph.writers.channels import ChannelView, channel_views
from replygraph.writers.jsonl import json_text

_HEAD = """\
<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
"""
_EDGE_TYPES = {"confidence": "double", "inferred": "boolean"}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_ILLEGAL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# As references these read back unchanged, and do nothing to a terminal.
_SPECIAL = re.compile(r"[&<>\r\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def write(messages: Sequence[Message], stream: TextIO) -> None:
    stream.write(_HEAD)
    for owner, types in (("node", _node_types(messages)), ("edge", _EDGE_TYPES)):
        for name, kind in types.items():
            key = f'id="{owner}_{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"'
            stream.write(f"  <key {key}/>\n")
    stream.write('  <graph edgedefault="directed">\n')
    for position, message in enumerate(messages):
        data = _data("node", {"kind": message.kind, **to_record(message)})
        # A node's id must be an XML name token, which a message's id need not be.
        stream.write(f'    <node id="n{position}">{data}</node>\n')
    for channel in channel_views(messages):
        for edge in _edges(channel):
            stream.write(edge)
    stream.write("  </graph>\n</graphml>\n")


def node_attributes(messages: Sequence[Message]) -> Iterator[dict[str, str | float]]:
    """Each message's known fields, with one type for each field, as XML formats need them."""
    types = _node_types(messages)
    for message in messages:
        yield {
            name: float(value) if types[name] == "double" else _legal_text(value)
            for name, value in {"kind": message.kind, **to_record(message)}.items()
            if value is not None
        }


def _node_types(messages: Sequence[Message]) -> dict[str, str]:
    only_seconds = not any(isinstance(message.time, str) for message in messages)
    numbers = {"confidence", "time"} if only_seconds else {"confidence"}
    return {name: "double" if name in numbers else "string" for name in columns_for(messages)}


def _edges(channel: ChannelView) -> Iterator[str]:
    for index, message in enumerate(channel.messages):
        for parent in channel.parents(index):
            is_first = message.reply_to and message.reply_to[0] == channel.messages[parent].id
            values = {
                "confidence": message.confidence if is_first else None,
                "inferred": has_inferred_link(message),
            }
            ends = f'source="n{channel.positions[index]}" target="n{channel.positions[parent]}"'
            yield f"    <edge {ends}>{_data('edge', values)}</edge>\n"


def _data(owner: str, values: Mapping[str, object]) -> str:
    """A <data> element for each known value of a node or an edge."""
    elements = []
    for name, value in values.items():
        if value is not None:
            text = _SPECIAL.sub(_as_reference, _legal_text(value))
            elements.append(f'<data key="{owner}_{name}">{text}</data>')
    return "".join(elements)


def _as_reference(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0]) or f"&#{ord(found[0])};"


def _legal_text(value: object) -> str:
    """The value as text or else as JSON, with the characters that XML forbids spelled out."""
    return _ILLEGAL.sub(_spelled_out, value if isinstance(value, str) else json_text(value))


def _spelled_out(found: re.Match[str]) -> str:
    return printable(found[0]) if found[0] < "\ufffe" else f"\\u{ord(found[0]):04x}"
