"""Stretches of chat, analysed once, for all the features to draw on."""

import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replygraph.features.events import NEVER, Events, Floats, Indices, Sample, nearness
from replygraph.features.mentions import Mentions, find_mentions
from replygraph.features.overlap import Sparse, trigram_vectors, word_vectors
from replygraph.features.roster import Naming
from replygraph.features.wording import FORMS, Wording, read_wording
from replygraph.features.words import Vocabulary
from replygraph.messages import Message, written_positions
from replygraph.times import Moment, elapsed_between, moment_of

LOOK_BACK = 200  # no candidate, and no habit, lies further back than this many messages
LOOK_AHEAD = 25
_LEAST_SIGHT = 160  # a channel's first messages have too few before them, so they see this many
_NAME_PREFIX = 5


class Reading(NamedTuple):
    """Lines of one channel, with a wording and a moment for each that someone wrote."""

    lines: Sequence[Message]
    mentions: Mentions
    wordings: Sequence[Wording]
    moments: Sequence[Moment | None]


def _read_lines(
    lines: Sequence[Message], *, any_script: bool, live: bool, stays_put: bool
) -> Reading:
    near = map(max, count(1 + LOOK_AHEAD), repeat(_LEAST_SIGHT)) if stays_put else None
    mentions = find_mentions(lines, any_script=any_script, sight=count(1) if live else near)
    wordings = [
        read_wording(line.text, masked, any_script=any_script)
        for line, masked in zip(lines, mentions.masked_texts, strict=True)
        if line.kind != "system"
    ]
    moments = [moment_of(line.time) for line in lines if line.kind != "system"]
    return Reading(lines, mentions, wordings, moments)


def transcribe(
    *channels: Sequence[Message],
    any_script: bool = False,
    live: bool = False,
    stays_put: bool = False,
) -> "Transcript":
    options = {"any_script": any_script, "live": live, "stays_put": stays_put}
    return Transcript([_read_lines(lines, **options) for lines in channels], **options)


class Transcript:
    """Arrays with a row for each message that someone wrote. System lines have no row.

    Several channels stand one after another, and no feature looks from one into the next: a row
    sees those from its `first` to its `last`. In a `live` transcript it sees none after itself.

    Without `any_script`, names and words are compared as they are spelled. With `stays_put`, what
    is rare or usual in a channel is judged by the rows so far, and only people who appear soon can
    be named; without it, all rows count. A model's folder says which reading it needs.
    """

    def __init__(
        self, channels: Sequence[Reading], *, any_script: bool, live: bool, stays_put: bool = False
    ) -> None:
        self.any_script, self.live = any_script, live
        lines = list(chain.from_iterable(each.lines for each in channels))
        written = written_positions(lines)
        self.lines: Indices = np.array(written, np.int64)
        self.rows: Indices = np.arange(len(written))
        self._row_of_line: Indices = np.full(len(lines) + 1, NEVER)
        self._row_of_line[self.lines] = self.rows
        self.messages = list(map(lines.__getitem__, written))
        self.wordings = list(chain.from_iterable(each.wordings for each in channels))
        self.words = [each.words for each in self.wordings]
        self.has_author = np.array([bool(m.author or m.author_id) for m in self.messages], bool)

        sizes = np.array([len(each.wordings) for each in channels], np.int64)
        stops = sizes.cumsum()
        self.channels = list(map(slice, (stops - sizes).tolist(), stops.tolist()))
        self.first: Indices = np.repeat(stops - sizes, sizes)
        stop = np.repeat(stops, sizes)
        self.last: Indices = self.rows if live else stop - 1
        if stays_put:
            stop = np.minimum(stop, np.maximum(self.rows + 1, self.first + _LEAST_SIGHT))
        self.sample = Sample(self.first, stop)
        elapsed = (elapsed_between(each.moments) for each in channels)
        self.seconds = np.fromiter(chain.from_iterable(elapsed), np.float64)

        mentions = Mentions.joined([each.mentions for each in channels])
        self.author_names = mentions.author_names
        self._note_authors(np.array(mentions.authors, np.int64))
        self._note_names(list(map(mentions.named.__getitem__, written)))

    def _note_authors(self, line_authors: Indices) -> None:
        system = np.flatnonzero(self._row_of_line[:-1] == NEVER)
        self.authors: Indices = line_authors[self.lines]
        self.spoke = Events(self.authors, self.rows)
        self.followed = Events(self.pair_key(self.authors[1:], self.authors[:-1]), self.rows[1:])
        # Joins and the like stand at the row of the next written message.
        self.system_events = Events(line_authors[system], np.searchsorted(self.lines, system))

    def _note_names(self, named: Sequence[dict[int, Naming]]) -> None:
        rows = self.rows.repeat(list(map(len, named)))
        others = np.fromiter(chain.from_iterable(named), np.int64)
        strengths = np.fromiter(chain.from_iterable(map(dict.values, named)), np.int8)
        self.namings = rows, others, strengths
        is_sure = strengths > Naming.ROUGHLY.value
        rows, others = rows[is_sure], others[is_sure]
        self.was_named = Events(others, rows)
        self.named = Events(self.authors[rows], rows)
        self.named_by = Events(self.pair_key(self.authors[rows], others), rows)
        self.addressees: Indices = np.full(len(named), NEVER)
        self.addressees[rows[::-1]] = others[::-1]  # the first name of a message wins
        self.addressed = Events(self.addressees, self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def rows_of(self, lines: Indices) -> Indices:
        """The rows of these lines; NEVER for a system line, and for NEVER."""
        return self._row_of_line[lines]

    def pair_key(self, speakers: Indices, others: Indices) -> Indices:
        return speakers * len(self.author_names) + others

    def back(self, rows: Indices, steps: int | Indices) -> Indices:
        """That many rows back, or the channel's first."""
        return np.asarray(np.maximum(rows - steps, self.first[rows]))

    def stop(self, rows: Indices, steps: int = LOOK_AHEAD) -> Indices:
        """The end of a range that takes in that many rows ahead, or all that may be seen."""
        return np.minimum(rows + steps, self.last[rows]) + 1

    def soon(self, events: Events, keys: Indices, rows: Indices) -> Floats:
        """The nearness of the next event. `keys` are of authors, whom no two channels share."""
        if self.live:
            return np.zeros(keys.shape, np.float32)
        return nearness(events.after(keys, rows), rows, LOOK_AHEAD)

    def count_ahead(self, events: Events) -> Indices:
        """How many each message's author has in the rows ahead."""
        if self.live:
            return np.zeros(len(self), np.int64)
        return events.count(self.authors, self.rows + 1, self.stop(self.rows))

    def naming(self, rows: Indices, authors: Indices) -> NDArray[np.int8]:
        """How each message names that author, or 0."""
        codes, strengths = self._naming_table
        wanted = self.pair_key(rows, authors)
        places = codes.searchsorted(wanted)
        return np.asarray(strengths[places] * (codes[places] == wanted))

    @cached_property
    def _naming_table(self) -> tuple[Indices, NDArray[np.int8]]:
        rows, others, strengths = self.namings
        codes = np.concatenate([self.pair_key(rows, others), [sys.maxsize]])
        order = codes.argsort()
        return codes[order], np.concatenate([strengths, np.zeros(1, np.int8)])[order]

    @cached_property
    def name_prefixes(self) -> Indices:
        """A number for each author, the same for those whose names begin alike."""
        first: dict[str | int, int] = {}
        names = enumerate(self.author_names)
        return np.array([first.setdefault(name[:_NAME_PREFIX] or n, n) for n, name in names])

    @cached_property
    def own_previous(self) -> Indices:
        return _within(self.spoke.before(self.authors, self.rows), self.rows, LOOK_BACK)

    @cached_property
    def own_next(self) -> Indices:
        if self.live:
            return np.full(len(self), NEVER)
        return _within(self.spoke.after(self.authors, self.rows), self.rows, LOOK_AHEAD)

    @cached_property
    def forms(self) -> dict[str, NDArray[np.bool_]]:
        flags = np.frombuffer(b"".join([each.forms for each in self.wordings]), np.bool_)
        return dict(zip(FORMS, flags.reshape(-1, len(FORMS)).T, strict=True))

    def encoder_texts(self) -> list[str]:
        return [each.for_encoder for each in self.wordings]

    def without_names(self, row: int) -> str:
        """A message's text with no name in it, unless that would spoil a quotation's lines."""
        wording = self.wordings[row]
        is_kept = self.addressees[row] == NEVER or wording.quotation
        return self.messages[row].text if is_kept else wording.unaddressed

    def overlap_vectors(self, vocabulary: Vocabulary) -> dict[str, Sparse]:
        terms = [each.terms for each in self.wordings]
        vectors = word_vectors(terms, self.sample, vocabulary, rare_in_channel=self.any_script)
        texts = [each.compared for each in self.wordings]
        return {**vectors, "trigrams": trigram_vectors(texts, self.sample)}

    def elapsed(self, earlier: Indices, later: Indices) -> Floats:
        """In seconds; 0 where a time is unknown or runs backwards."""
        return np.fmax(self.seconds[later] - self.seconds[earlier], 0).astype(np.float32)

    def log_minutes(self, earlier: Indices, later: Indices) -> Floats:
        """The gap on a log scale, where 1 is about an hour."""
        return np.asarray(np.log1p(np.minimum(self.elapsed(earlier, later), 1e6) / 60) / 4)


def _within(found: Indices, rows: Indices, horizon: int) -> Indices:
    return np.where(np.abs(found - rows) <= horizon, found, NEVER)
