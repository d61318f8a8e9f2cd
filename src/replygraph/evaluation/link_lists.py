"""Predictions in the link format of the IRC corpus (Kummerfeld et al. 2019).

    1002 1003 -                        in a file named NAME.annotation.txt, or for a single log
    NAME.annotation.txt:1002 1003 -    what the corpus's systems print, for any number of logs
    CHANNEL:1002 1003 -                what `link --to irc-links` writes for several channels

The numbers say nothing without the labelled log, so no reader of messages takes these files.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from replygraph.errors import ReplyGraphError
from replygraph.evaluation.labels import (
    LINK_LINE,
    Parents,
    ReadChannel,
    add_link,
    annotation_names,
    parse_link,
)
from replygraph.readers.content import Content
from replygraph.readers.formats.tables import recognises_parquet
from replygraph.readers.near_misses import near_miss
from replygraph.readers.paths import ANNOTATION_SUFFIX
from replygraph.readers.sources import COMPRESSED_SUFFIXES, Source
from replygraph.writers.irc_links import line_numbers

_COMMENT = re.compile(r"\s*[#%](?!.*:\d+ \d+ -\s*$)")  # a channel's name can begin with # too
_MESSAGE_SUFFIXES = {".jsonl", ".json", ".csv", ".tsv", ".parquet"}
_SHOWN_NAMES = 3


class _Log(NamedTuple):
    """What a link's numbers mean: positions in the channel of this name."""

    channel: str
    positions: Mapping[int, int]


def annotation_files(path: str | os.PathLike[str]) -> list[Source]:
    """The file if it is named NAME.annotation.txt, or those in a folder with no linked messages."""
    if not os.path.isdir(path):
        is_named = os.fspath(path).endswith(ANNOTATION_SUFFIX) and os.path.exists(path)
        return [Source(path=Path(path))] if is_named else []
    files = sorted(file for file in Path(path).rglob("[!.]*") if file.is_file())
    if any(_MESSAGE_SUFFIXES.intersection(file.suffixes) for file in files):
        return []
    return [Source(path=file) for file in files if file.name.endswith(ANNOTATION_SUFFIX)]


def is_link_list(source: Source) -> bool:
    """By its first line that is no comment."""
    content = Content(source, again=True)
    if recognises_parquet(content) or near_miss(content):  # these may have no lines to look at
        return False
    first = next((line for line in content.head if not _COMMENT.match(line)), "")
    name, _, link = first.rpartition(":")
    is_speech = name and link.startswith(" ")  # as in "ann: 10 20"
    return bool(LINK_LINE.fullmatch(link)) and not is_speech


def read_link_lists(
    sources: Sequence[Source], channels: Sequence[ReadChannel], name: str
) -> dict[str, list[Parents]]:
    """The predicted parents in each labelled channel. Links of any other log are passed over."""
    gold = [each for each in channels if len(each.labelled.scored)]
    parents: dict[str, list[Parents]] = {
        each.labelled.name: [()] * len(each.labelled.messages) for each in gold
    }
    logs = _logs_by_name(gold)
    unknown: dict[str, None] = {}
    for source in sources:
        own = _file_name(source)
        if own not in logs and len(sources) == len(gold) == 1:
            own = gold[0].labelled.name  # the only links, for the only channel
        for number, stated, link in _lines(source):
            key = _key(stated, logs) if stated else own
            found = logs.get(key, ())
            if len(found) > 1:
                raise source.error(number, f"several labelled logs fit {key!r}; score one by one")
            if found:
                channel, positions = found[0]
                add_link(parents[channel], *parse_link(source, number, link, positions))
            else:
                unknown[key] = None
    if unknown and not any(map(any, parents.values())):
        raise ReplyGraphError(
            f"{name}: its links are for {_some(list(unknown))}, but the labelled channels are "
            f"{_some(list(parents))}. Name each file NAME{ANNOTATION_SUFFIX} after its log, or "
            f"begin each line with that name, as in 'NAME{ANNOTATION_SUFFIX}:1002 1003 -'"
        )
    return parents


def _lines(source: Source) -> Iterator[tuple[int, str, str]]:
    """Each link's line number, the name before its colon or "", and the rest."""
    for number, line in Content(source).numbered_lines():
        if line.strip() and not _COMMENT.match(line):
            name, _, link = line.rpartition(":")
            yield number, name.strip(), link


def _logs_by_name(gold: Sequence[ReadChannel]) -> dict[str, list[_Log]]:
    """Under a channel's name, numbers are as `link` writes them; under a file's, its lines."""
    logs: dict[str, list[_Log]] = {}
    for each in gold:
        channel = each.labelled.name
        numbers = line_numbers(each.labelled.messages)
        whole = _Log(channel, {number: position for position, number in enumerate(numbers)})
        logs[channel] = [whole]
        for source, positions in each.annotated_lines.items():
            for name in annotation_names(source):
                logs.setdefault(name, []).append(_Log(channel, positions))
        if not each.annotated_lines:
            logs.setdefault(channel + ANNOTATION_SUFFIX, []).append(whole)
    return logs


def _key(stated: str, logs: Mapping[str, object]) -> str:
    """A channel's name is escaped, and an annotation file's may have its folder before it."""
    channel = unquote(stated)
    return channel if channel in logs else re.split(r"[/\\]", stated)[-1]


def _file_name(source: Source) -> str:
    place = source.place
    return place.stem if place.suffix in COMPRESSED_SUFFIXES else place.name


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:_SHOWN_NAMES])) + ", ..." * (len(names) > _SHOWN_NAMES)
