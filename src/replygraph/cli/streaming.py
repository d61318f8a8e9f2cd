"""`link - --stream`: a line in, a line out."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from replygraph.errors import ReplyGraphError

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


def answer_lines(state: str | None, **options: Any) -> None:
    """Link each line of standard input as it comes. `state` is a file that keeps the stream."""
    from replygraph.archive.workers import broken_pipes_held
    from replygraph.stream import Stream

    given = {name: value for name, value in options.items() if value is not False}
    if state is None:
        _answer_all(Stream(**given))
        return
    with broken_pipes_held(), Stream.open(state, **given) as stream:
        _answer_all(stream)


def _answer_all(stream: "Stream") -> None:
    from replygraph.readers import limits
    from replygraph.readers.charsets import line_as_text
    from replygraph.readers.values import parse
    from replygraph.writers.jsonl import json_text, lines_of

    for number, line in enumerate(_lines(sys.stdin.buffer, limits.MESSAGE), start=1):
        try:
            if line is None:
                raise ValueError(f"the line {limits.TOO_LONG}")
            text = line_as_text(line).removeprefix("\ufeff").strip()
            if not text:
                continue
            answer = lines_of([stream.add(parse(text))])  # type: ignore[arg-type]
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
