"""The data in the page: the messages as JSON Lines, and facts about them by position."""

import hashlib
import io
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

from replygraph.arrays import NEVER
from replygraph.linking.known import find_known
from replygraph.linking.notes import Colouring, Notes
from replygraph.messages import (
    DOUBTFUL,
    Alternative,
    Marked,
    Message,
    display_name,
    has_inferred_link,
    identify,
    is_doubtful,
    without_guesses,
)
from replygraph.questions.exchanges import REACH, Answer
from replygraph.text.mentions import Naming, find_mentions
from replygraph.text.small_talk import says_something
from replygraph.times import elapsed_seconds
from replygraph.writers import captions, jsonl
from replygraph.writers.channels import ChannelView, channel_views

# In place of a parent's position. script/data.js has the same.
_START, _ABSENT, _UNKNOWN = -1, -2, -3
_NOBODY = -1
_MIN_CHOICE_CONFIDENCE = 0.01


def page_content(
    messages: Sequence[Message],
    around: Iterable[Marked] | None,
    notes: Notes | None,
    title: str | None,
) -> tuple[str, str]:
    """The lines and the facts, as JSON. The lines are those of `link`: a download keeps them.

    Of the messages `around` a period, the page has only the id, author and wait of an answer.
    """
    notes = notes or Notes()
    channels = channel_views(messages, around)
    outside = [
        answer.message
        for channel in channels
        for exchange in channel.exchanges.values()
        for answer in exchange.answers
        if answer.message.id not in channel.index_of
    ]
    person_numbers, people = _people([*messages, *outside])
    outside_people = iter(person_numbers[len(messages) :])
    questions: list[dict[str, Any]] = []
    with_ids = list(messages)
    rows: list[dict[str, Any]] = [{}] * len(messages)
    threads: list[dict[str, Any]] = []
    for number, channel in enumerate(channels):
        authors = [person_numbers[position] for position in channel.positions]
        channel_rows = list(_message_facts(channel, notes, authors))
        for name, members in channel.threads.items():
            for index in members:
                channel_rows[index] |= {"channel": number, "thread": len(threads)}
            threads.append(_thread_facts(channel, name, members))
        questions += _question_facts(channel, outside_people)
        for index, position in enumerate(channel.positions):
            with_ids[position], rows[position] = channel.messages[index], channel_rows[index]
    facts = {
        "title": channels[0].name if len(channels) == 1 else title,
        # A page gets mailed, and the path of a model's folder should not go with it.
        "model": notes.model and PurePath(notes.model).name,
        "fingerprint": _fingerprint(with_ids),
        "doubtful": DOUBTFUL,
        "reach": REACH,
        "scale": _time_scale(messages),
        "channels": [channel.name for channel in channels],
        "people": people,
        "topics": notes.topics,
        "roles": notes.roles,
        "threads": _columns(threads),
        "questions": _columns(questions),
        "messages": _columns(rows),
    }
    lines = io.StringIO()
    jsonl.write(with_ids, lines)
    return lines.getvalue(), _compact_json(facts)


def _compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _time_scale(messages: Sequence[Message]) -> dict[str, Any] | None:
    """The type and bounds of the inputs that choose a period."""
    times = {message.time for message in messages} - {None}
    texts = [time for time in times if isinstance(time, str)]
    days = {time[:10] for time in texts if time[10:11] == "T"}
    if len(days) > 1:
        return {"type": "date", "min": min(days), "max": max(days)}
    if texts:
        return {"type": "time"}
    return {"type": "number", "min": 0} if times else None


def _people(messages: Sequence[Message]) -> tuple[list[int], list[str]]:
    """The number of each message's author, and the name for each number."""
    known: dict[object, int] = {}
    numbers: list[int] = []
    names: list[str] = []
    for person, message in zip(identify(messages), messages, strict=True):
        if person and person not in known:
            known[person] = len(names)
            names.append(str(display_name(message)))
        numbers.append(known.get(person, _NOBODY))
    return numbers, names


def _message_facts(
    channel: ChannelView, notes: Notes, people: list[int]
) -> Iterator[dict[str, Any]]:
    known = find_known([without_guesses(message) for message in channel.messages]).threads
    elapsed = elapsed_seconds(message.time for message in channel.messages)
    mentions = find_mentions(channel.messages, any_script=True)
    person_of = dict(zip(mentions.authors, people, strict=True))
    for index, message in enumerate(channel.messages):
        key = (message.channel, message.id)
        named = mentions.named[index]
        other_parents = [_position(channel, index, [name]) for name in (message.reply_to or ())[1:]]
        choices = notes.choices.get(key) or message.alternatives
        colouring = notes.colourings.get(key)
        yield {
            "person": people[index],
            "system": int(message.kind == "system"),
            "guess": int(has_inferred_link(message)),
            "doubtful": int(is_doubtful(message)),
            "reviewed": message.reviewed,
            "parent": _position(channel, index, message.reply_to),
            "others": other_parents or None,
            "known": int(known[index] != NEVER),
            "elapsed": None if math.isnan(elapsed[index]) else round(elapsed[index]),
            "telling": int(says_something(message.text)),
            "names": [person_of[who] for who in named if named[who] > Naming.ROUGHLY] or None,
            "attached": captions.attachments_note(message),
            # As text, which the page parses when it shows the message.
            "choices": _compact_json(_choices(channel, index, choices)) if choices else None,
            "colouring": colouring and _compact_json(_in_code_units(colouring, message.text)),
        }


def _choices(
    channel: ChannelView, index: int, choices: Sequence[Alternative]
) -> list[tuple[int, float]]:
    """Position and confidence of the two likeliest parents, and of others that have a chance."""
    kept = [
        *choices[:2],
        *(each for each in choices[2:] if each.confidence >= _MIN_CHOICE_CONFIDENCE),
    ]
    return [(_position(channel, index, ids), confidence) for ids, confidence in kept]


def _position(channel: ChannelView, index: int, reply_to: Sequence[str] | None) -> int:
    """The position of the first parent among all messages, or why there is none."""
    if not reply_to:
        return _UNKNOWN if reply_to is None else _START
    parent = channel.index_of.get(reply_to[0], index)
    return channel.positions[parent] if parent < index else _ABSENT


def _in_code_units(colouring: Colouring, text: str) -> Colouring:
    """The colouring with offsets in UTF-16, since JavaScript counts an emoji as two."""
    if text.isascii():
        return colouring
    offsets = [0]
    for character in text:
        offsets.append(offsets[-1] + (2 if character > "\uffff" else 1))
    words = [(offsets[start], offsets[stop], shade) for start, stop, shade in colouring.words]
    return colouring._replace(words=words)


def _thread_facts(channel: ChannelView, name: str, members: Sequence[int]) -> dict[str, Any]:
    written = [index for index in members if channel.messages[index].kind != "system"]
    title = captions.stated_title(channel, name, written) if written else None
    return {
        "name": name,
        "title": title,
        "headless": int(channel.opener_is_missing(name)),
    }


def _question_facts(
    channel: ChannelView, outside_people: Iterator[int]
) -> Iterator[dict[str, Any]]:
    """For each question, and each message that a review calls none. script/questions.js reads it.

    `outside_people` gives the author of each answer that is not on the page, in their order.
    """

    def answer_facts(answer: Answer) -> list[object]:
        name, measures = answer.message.id, [answer.wait_seconds, answer.confidence]
        if name in channel.index_of:
            return [channel.positions[channel.index_of[name]], *measures]
        return [_ABSENT, *measures, name, next(outside_people)]

    for index, message in enumerate(channel.messages):
        review, exchange = message.question_review, channel.exchanges.get(index)
        if exchange is None and (review is None or message.kind == "system"):
            continue
        answers = exchange.answers if exchange else []
        is_best = [answer.message is (exchange and exchange.best) for answer in answers]
        confidence = exchange.question_confidence * exchange.status_confidence if exchange else 1
        yield {
            "position": channel.positions[index],
            "status": exchange.status if exchange else "not_a_question",
            "confidence": None if review else round(confidence, 4),
            "best": is_best.index(True) if answers else None,
            "answers": list(map(answer_facts, answers)) or None,
        }


def _columns(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """The rows as columns, without those that are empty throughout."""
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    return {name: values for name, values in columns.items() if any(v is not None for v in values)}


def _fingerprint(messages: Sequence[Message]) -> str:
    """Stands for these messages in this order. It finds corrections of format 1, so it is fixed."""
    digest = hashlib.sha256()
    for message in messages:
        given = None if has_inferred_link(message) or message.kind == "system" else message.reply_to
        digest.update(json.dumps([message.channel, message.id, message.text, given]).encode())
    return digest.hexdigest()[:32]
