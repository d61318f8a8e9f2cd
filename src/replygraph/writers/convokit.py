"""A ConvoKit corpus: a folder in which each thread is a conversation."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from replygraph.errors import ReplyGraphError
from replygraph.files import atomic_folder, is_draft
from replygraph.messages import Message, display_name
from replygraph.times import elapsed_seconds, to_seconds
from replygraph.writers.captions import title
from replygraph.writers.channels import (
    ChannelView,
    channel_prefix,
    channel_views,
    thread_confidence,
)
from replygraph.writers.jsonl import json_record

FILES = ("utterances.jsonl", "speakers.json", "conversations.json", "corpus.json", "index.json")
_CORPUS_META = {"replygraph": {"format": 1}}
_UNKNOWN_SPEAKER = "[unknown]"
_CAPTIONS_INDEX = {key: [str(str)] for key in ("channel", "thread", "title")}
_INDEX = {
    "utterances-index": {"replygraph": [str(dict)]},
    "speakers-index": {"name": [str(str)]},
    "conversations-index": _CAPTIONS_INDEX | {"confidence": [str(float)]},
    "overall-index": {"replygraph": [str(dict)]},
    "version": 1,
    "vectors": [],
}
_INDEX_OF_0_1 = _INDEX | {"conversations-index": _CAPTIONS_INDEX}


class _Place(NamedTuple):
    """Where an utterance stands in its conversation."""

    id: str
    conversation_id: str
    reply_to: str | None
    timestamp: float


def write(messages: Sequence[Message], folder: Path) -> None:
    check_folder(folder)
    channels = channel_views(messages)
    places: dict[int, _Place] = {}
    conversations: dict[str, Any] = {}
    for channel in channels:
        places.update(_places(channel, channel_prefix(channel, channels)))
        conversations.update(_conversations(channel, places))
    speaker_ids = _speaker_ids(messages)
    utterances = (
        _utterance(message, position, places[position], speaker_ids[position])
        for position, message in enumerate(messages)
    )
    # For each of FILES, the values on its lines.
    contents: tuple[Iterable[object], ...] = (
        utterances,
        [_speakers(messages, speaker_ids)],
        [conversations],
        [_CORPUS_META],
        [_INDEX],
    )
    with atomic_folder(folder) as draft:
        for name, values in zip(FILES, contents, strict=True):
            # ASCII, because ConvoKit reads in the machine's own encoding.
            with (draft / name).open("w", encoding="ascii", newline="\n") as file:
                file.writelines(json.dumps(value) + "\n" for value in values)


def check_folder(folder: Path) -> None:
    """Raise unless the folder is new, empty, or a corpus just as replygraph wrote it."""
    if not os.path.exists(folder):
        return
    if not os.path.isdir(folder):
        raise ReplyGraphError(f"{folder}: cannot write: it is a file, and a corpus is a folder")
    try:
        is_empty = all(map(is_draft, os.listdir(folder)))
    except OSError as error:
        raise ReplyGraphError(f"{folder}: cannot write: {error.strerror}") from None
    if not is_empty and not _is_ours(folder):
        raise ReplyGraphError(
            f"{folder}: the folder is not empty, nor a corpus as replygraph wrote it; "
            "name a new or empty folder"
        )


def _is_ours(folder: Path) -> bool:
    """ConvoKit raises the index's version when it saves: then the corpus holds someone's work."""
    try:
        corpus = json.loads((folder / "corpus.json").read_bytes())
        index = json.loads((folder / "index.json").read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    return bool(corpus == _CORPUS_META and index in (_INDEX, _INDEX_OF_0_1))


def _utterance(message: Message, position: int, place: _Place, speaker: str) -> dict[str, Any]:
    record = {**json_record(message), "position": position}
    return {
        "id": place.id,
        "conversation_id": place.conversation_id,
        "text": record.pop("text"),
        "speaker": speaker,
        "meta": {"replygraph": record},
        "reply-to": place.reply_to,
        "timestamp": place.timestamp,
        "vectors": [],
    }


def _places(channel: ChannelView, prefix: str) -> Iterator[tuple[int, _Place]]:
    """Each message's position among all, and its place."""
    ids = [f"{prefix}{message.id}" for message in channel.messages]
    timestamps = _timestamps(channel.messages)
    for members in channel.threads.values():
        root = members[0]
        for index, parent in channel.tree(members).items():
            reply_to = None if parent is None else ids[parent]
            if parent is None and index != root:
                reply_to = ids[root]  # ConvoKit can only walk a conversation that has one root
            place = _Place(ids[index], ids[root], reply_to, timestamps[index])
            yield channel.positions[index], place


def _timestamps(messages: Sequence[Message]) -> Sequence[float]:
    """A number for every message: ConvoKit sorts replies by it, and fails where one is null."""
    times = [message.time for message in messages]
    first = next((time for time in times if time is not None), None)
    if first is None:
        return range(len(messages))
    origin = latest = to_seconds(first)[1]
    timestamps = []
    for time, elapsed in zip(times, elapsed_seconds(times), strict=True):
        if time is not None:
            scale, seconds = to_seconds(time)
            latest = round(origin + elapsed, 6) if scale == "clock" else seconds
        timestamps.append(int(latest) if latest == int(latest) else latest)
    return timestamps


def _speaker_ids(messages: Sequence[Message]) -> list[str]:
    """Each message's author id, or else the first spelling of its author's name."""
    spellings: dict[str, str] = {}
    ids = []
    for message in messages:
        name = message.author or _UNKNOWN_SPEAKER
        ids.append(message.author_id or spellings.setdefault(name.casefold(), name))
    return ids


def _speakers(messages: Sequence[Message], ids: Sequence[str]) -> dict[str, Any]:
    speakers: dict[str, Any] = {}
    for message, speaker in zip(messages, ids, strict=True):
        if speaker not in speakers:
            speakers[speaker] = {"meta": {"name": display_name(message) or speaker}, "vectors": []}
    return speakers


def _conversations(channel: ChannelView, places: dict[int, _Place]) -> Iterator[tuple[str, Any]]:
    written = dict(channel.written_threads())
    for name, members in channel.threads.items():
        caption = title(channel, name, written.get(name, members))
        confidence = thread_confidence([channel.messages[index] for index in members])
        meta = {"channel": channel.name, "thread": name, "title": caption, "confidence": confidence}
        yield places[channel.positions[members[0]]].id, {"meta": meta, "vectors": []}
