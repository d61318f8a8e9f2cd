"""`link - --stream`: a line in, a line out."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, BinaryIO

from replygraph.errors import ReplyGraphError, logger

if TYPE_CHECKING:
    from replygraph.stream import Stream


def refuse_options(inputs: list[str], **options: object) -> None:
    """Raise if a file is named, or if any of these options, which a stream cannot take, is set."""
    if inputs != ["-"]:
        raise ReplyGraphError("--stream reads standard input; write: replygraph link - --stream")
    for name, value in options.items():
        if value is None or (name in ("to", "input_format") and value == "jsonl"):
            continue
        flag = "--column" if name == "columns" else "--" + name.replace("_", "-")
        raise ReplyGraphError(
            f"{flag} does not go with --stream, which answers each JSON line with one"
        )


def answer_lines(
    state: str | None, warm_start: list[str] | None, channel_ids: list[str] | None, **options: Any
) -> None:
    """Link each line of standard input as it comes. `state` is a file that keeps the stream."""
    from replygraph.archive.workers import broken_pipes_held
    from replygraph.stream import Stream

    ids = dict(map(_name_and_id, channel_ids or ()))
    if ids and not warm_start:
        raise ReplyGraphError("--channel-id goes with --warm-start")
    if "-" in (warm_start or ()):
        raise ReplyGraphError("--warm-start takes a file, since the stream reads standard input")
    given = {name: value for name, value in options.items() if value is not False}
    with ExitStack() as stack:
        if state is None:
            stream = Stream(**given)
        else:
            stack.enter_context(broken_pipes_held())
            stream = stack.enter_context(Stream.open(state, **given))
        if warm_start:
            taken = stream.warm_start(warm_start, channel_ids=ids)
            names = ", ".join(f"{name} ({count:,})" for name, count in list(taken.items())[:10])
            logger.info("warm start: %s", names + ", ..." * (len(taken) > 10) or "no new channel")
        _answer_all(stream)


def _name_and_id(pair: str) -> tuple[str, str]:
    name, _, own = pair.rpartition("=")
    if not (name and own):
        raise ReplyGraphError(f"--channel-id takes NAME=ID, not {pair!r}")
    return name, own


def _answer_all(stream: "Stream") -> None:
    from replygraph.readers import limits
    from replygraph.readers.charsets import line_as_text
    from replygraph.readers.values import parse
    from replygraph.stream import requests
    from replygraph.writers.jsonl import json_text

    for number, line in enumerate(_lines(sys.stdin.buffer, limits.MESSAGE), start=1):
        try:
            if line is None:
                raise ValueError(f"the line {limits.TOO_LONG}")
            text = line_as_text(line).removeprefix("\ufeff").strip()
            if not text:
                continue
            answer = requests.answer(stream, parse(text))
        except (ValueError, ReplyGraphError) as error:
            answer = json_text({"error": str(error), "line": number}) + "\n"
        sys.stdout.buffer.write(answer.encode())
        sys.stdout.buffer.flush()


def _lines(source: BinaryIO, limit: int) -> Iterator[bytes | None]:
    """Each line, or None in place of one that is longer than `limit` bytes."""
    while line := source.readline(limit):
        is_whole = line.endswith(b"\n") or len(line) < limit
        while not line.endswith(b"\n") and len(line) == limit:
            line = source.readline(limit)
        yield line if is_whole else None
