"""What can be said of one message: its form, its author's habits and the channel's pace."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.customs import custom_features
from replygraph.features.events import NEVER, Feature, nearness
from replygraph.features.pace import Pace
from replygraph.features.roster import Naming
from replygraph.features.transcript import LOOK_AHEAD, LOOK_BACK, Transcript


def message_features(transcript: Transcript, pace: Pace) -> dict[str, NDArray[Any]]:
    """Each feature by name, of shape (messages,) and mostly between 0 and 1."""
    features = dict(_form(transcript))
    features.update(_naming(transcript))
    features.update(_author(transcript))
    features.update(_habits(transcript, features))
    features.update(_channel(transcript))
    features.update(custom_features(transcript))
    features.update(pace.message_features())
    return features


def _form(transcript: Transcript) -> Iterator[Feature]:
    yield from transcript.forms.items()
    yield "characters", np.minimum(np.log1p([len(w.plain) for w in transcript.wordings]), 7) / 5
    yield "words", np.minimum(np.log1p(list(map(len, transcript.words))), 5) / 4


def _naming(transcript: Transcript) -> Iterator[Feature]:
    rows, _, strengths = transcript.namings
    strongest = np.zeros(len(transcript), np.int8)
    np.maximum.at(strongest, rows, strengths)
    for naming in Naming:
        yield f"names_{naming.name.lower()}", strongest == naming.value
    yield "names_several", np.bincount(rows, minlength=len(transcript)) > 1
    seen = transcript.spoke.before(transcript.addressees, transcript.rows)
    yield "addressee_spoke_lately", nearness(seen, transcript.rows, LOOK_BACK)


def _author(transcript: Transcript) -> Iterator[Feature]:
    rows, authors = transcript.rows, transcript.authors
    previous = transcript.own_previous
    yield "has_author", transcript.has_author
    yield "author_is_new", previous == NEVER
    yield "author_spoke_lately", nearness(previous, rows, LOOK_BACK)
    yield "author_silence", transcript.log_minutes(previous, rows) * (previous != NEVER)
    yield "author_speaks_soon", transcript.soon(transcript.spoke, authors, rows)
    for name, events in (("messages", transcript.spoke), ("named", transcript.was_named)):
        yield f"author_{name}_before", np.log1p(events.count(authors, rows - LOOK_BACK, rows)) / 3
        yield f"author_{name}_after", np.log1p(transcript.count_ahead(events)) / 2

    named = transcript.was_named.before(authors, rows)
    yield "author_named_lately", nearness(named, rows, LOOK_BACK)
    yield "author_named_since_speaking", (named > previous) & (rows - named <= LOOK_BACK)
    yield "author_named_soon", transcript.soon(transcript.was_named, authors, rows)
    event = transcript.system_events.before(authors, rows + 1)
    yield "author_just_arrived", nearness(event, rows, LOOK_BACK) * (event > previous)


def _habits(transcript: Transcript, known: dict[str, NDArray[Any]]) -> Iterator[Feature]:
    """The share of the author's recent messages that have a trait: a helper's, or a bot's."""
    rows, authors = transcript.rows, transcript.authors
    traits = {
        "asks": known["has_question_mark"],
        "addresses": transcript.addressees != NEVER,
        "follows_commands": known["is_command"][rows - 1] & (rows > transcript.first),
        "writes_at_length": known["words"] > 0.8,
    }
    marks = np.array([np.ones(len(rows), bool), *traits.values()])
    sums = transcript.spoke.sums(marks, authors, rows - LOOK_BACK, rows + 1)
    yield from zip((f"author_{name}" for name in traits), sums[1:] / (sums[0] + 1), strict=True)


def _channel(transcript: Transcript) -> Iterator[Feature]:
    rows, last = transcript.rows, transcript.last
    yield "has_time", ~np.isnan(transcript.seconds)
    yield "silence_before", transcript.log_minutes(transcript.back(rows, 1), rows)
    yield "silence_after", transcript.log_minutes(rows, np.minimum(rows + 1, last))
    yield "pace", transcript.log_minutes(transcript.back(rows, 20), rows)
    yield "history", np.log1p(np.minimum(rows - transcript.first, 50)) / 4
    yield "look_ahead", np.log1p(np.minimum(last - rows, LOOK_AHEAD)) / 3
    recent = transcript.authors[transcript.back(rows[:, None], np.arange(20))]
    recent.sort(axis=1)
    yield "crowd", (recent[:, 1:] != recent[:, :-1]).sum(axis=1) / 12
