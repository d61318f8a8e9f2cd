"""Ranking instances, from JSON Lines or from Python objects."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any

from replygraph.errors import ReplyGraphError, logger
from replygraph.instances import Instance, is_instance
from replygraph.readers import json_documents
from replygraph.readers.content import Content
from replygraph.readers.formats import FORMATS, tables
from replygraph.readers.inputs import Inputs, Selection
from replygraph.readers.options import Context
from replygraph.readers.sources import Source
from replygraph.readers.values import as_text, is_unknown, plain


class _Holds(Enum):
    """What a file holds."""

    INSTANCES = auto()
    NOTHING = auto()
    OTHER = auto()


def separate(inputs: Inputs, selection: Selection) -> tuple[Inputs | None, Inputs | None]:
    """The part of the input that holds instances, and the part that holds messages."""
    instances, messages = _parts(inputs)
    if messages is None and not selection.is_everything:
        raise ReplyGraphError(f"{inputs.name}: ranking instances have no channel or time")
    return instances, messages


def read_instances(inputs: Inputs) -> Iterator[Instance]:
    """The instances of all files or objects of the input, checked."""
    for source in inputs.sources:
        content = Content(source, Context(inputs.options))
        holds = _holds(content)
        if holds is _Holds.NOTHING:
            logger.warning("%s: empty, so it has no instances", source.name)
        elif holds is _Holds.OTHER and len(inputs.sources) > 1 and _is_stray(content):
            logger.warning("%s: skipped: it holds no ranking instances", source.name)
        elif content.head[0].strip() in ("[", "{"):
            raise source.error(1, "JSON over several lines; write each instance on one line")
        else:
            with content.placing_errors():
                yield from map(_from_record, json_documents.lines(content))
    for number, record in enumerate(inputs.records):
        try:
            yield _from_record(record)
        except ValueError as error:
            raise ReplyGraphError(f"instance {number} (counting from 0): {error}") from None


def _parts(inputs: Inputs) -> tuple[Inputs | None, Inputs | None]:
    if not inputs.sources:
        return (inputs, None) if is_instance(inputs.first_record) else (None, inputs)
    context = Context(inputs.options)
    held = {each: _holds(Content(each, context, again=True)) for each in inputs.sources}
    folders = {source.place.parent for source, holds in held.items() if holds is _Holds.INSTANCES}
    instances: list[Source] = []
    messages: list[Source] = []
    for source, holds in held.items():
        # Beside instances, an empty file or a README is passed over with them.
        if holds is _Holds.OTHER:
            is_beside = source.place.parent in folders
            is_ours = is_beside and _is_stray(Content(source, context, again=True))
        else:
            is_ours = bool(folders)
        (instances if is_ours else messages).append(source)
    return (
        inputs.only(instances) if instances else None,
        inputs.only(messages) if messages else None,
    )


def _holds(content: Content) -> _Holds:
    if tables.recognises_parquet(content):
        return _Holds.OTHER
    if not content.head:
        return _Holds.NOTHING
    first, top = content.head[0].strip(), content.json.top
    is_broken = not first.endswith("}") and '"candidates"' in first
    is_named = "text" in (content.context.options.columns or ())
    if first.startswith("{") and first != "{" and (is_instance(top) or is_broken) and not is_named:
        return _Holds.INSTANCES
    return _Holds.OTHER


def _is_stray(content: Content) -> bool:
    """Whether it is a file of no known format in a folder, such as a README."""
    return content.source.found_in_folder and not any(f.recognises(content) for f in FORMATS)


def _from_record(record: object) -> Instance:
    if isinstance(record, Instance):
        record = record.to_record()
    if not isinstance(record, Mapping):
        raise ValueError(
            f"an instance is an object with 'response' and 'candidates', not {record!r:.40}"
        )
    if "response" not in record:
        hint = "; `replygraph pairs` makes instances from messages" if "text" in record else ""
        raise ValueError(f"no 'response' field, only {list(record)!r:.200}{hint}")
    candidates = plain(record.get("candidates"))
    if is_unknown(candidates) or (isinstance(candidates, list | tuple) and not candidates):
        raise ValueError("no candidates; 'candidates' must list at least one text")
    if not isinstance(candidates, list | tuple):
        raise ValueError(f"'candidates': expected a list of texts, found {candidates!r:.40}")
    return Instance(
        response=_text("response", record["response"]),
        candidates=tuple(_text("candidates", each) for each in candidates),
        answer=_answer(plain(record.get("answer")), len(candidates)),
        response_context=_context(record, "response_context"),
        candidate_context=_context(record, "candidate_context"),
        record=record,
    )


def _text(name: str, value: object) -> str:
    try:
        return "" if is_unknown(value := plain(value)) else as_text(value)
    except ValueError as error:
        raise ValueError(f"'{name}': {error}") from None


def _context(record: Mapping[str, Any], name: str) -> str:
    """A text, or a list of its lines."""
    value = plain(record.get(name))
    lines = value if isinstance(value, list | tuple) else [value]
    return "\n".join(_text(name, line) for line in lines)


def _answer(value: Any, candidates: int) -> int | None:
    if is_unknown(value):
        return None
    # pandas turns an integer column with gaps into floats.
    if type(value) is not int and not (type(value) is float and value.is_integer()):
        raise ValueError(f"'answer': expected the index of a candidate, found {value!r:.40}")
    if not 0 <= value < candidates:
        raise ValueError(
            f"'answer' is {value!r:.20}, which is out of range: "
            f"the candidates count from 0 to {candidates - 1}"
        )
    return int(value)
