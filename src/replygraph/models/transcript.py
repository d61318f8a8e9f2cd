"""Channels parsed once and indexed, for the features of any model to draw on."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Events, Floats, Indices, Sample, nearness
from replygraph.messages import Message, written_positions
from replygraph.models.base import LOOK_AHEAD, LOOK_BACK
from replygraph.text.mentions import MAX_CHARACTERS, Mentions, Naming, find_mentions
from replygraph.text.normalize import character_pairs, folded, length_in_letters
from replygraph.text.overlap import (
    Bags,
    Sparse,
    trigram_bags,
    trigram_vectors,
    word_bags,
    word_vectors,
)
from replygraph.text.tokenize import NAME_WORD, URL, URL_WORD, Vocabulary, split_words
from replygraph.times import Moment, elapsed_between, moment_of

# The names of the flags that `_forms` gives, in its order. Each is a feature of a message.
FORMS = (
    "has_question_mark",
    "ends_in_question_mark",
    "ends_in_full_stop",
    "ends_open",
    "has_url",
    "is_command",
    "is_correction",
    "has_digit",
    "has_code",
    "addresses_stranger",
    "starts_upper_case",
    "quotes",
    "has_at_sign",
    "is_empty",
)

OVERLAPS = ("words", "rare_words", "trigrams")  # what texts may share; see `overlap_vectors`

_LEAST_VISIBLE = 160  # a channel's first messages have too few before them, so they see this many
_NAME_PREFIX = 5  # characters; names that share them may be one person's

_QUOTED = re.compile(r"^ {0,3}> ?(?=[^>\n]{4})(.+)", re.MULTILINE)
_AT_SIGN = re.compile(r"(?<!\w)[@\uff20]\w")
_QUESTION_MARK = re.compile(r"[?\uff1f\u061f]")
_QUESTION_END = re.compile(r"[?\uff1f\u061f]\W{0,5}$")
_COMMAND = re.compile(r"![^\W\d]")
_CORRECTION = re.compile(r"\*|\S+\*$|s/")
_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"[/`=$]\w|\s--?\w")
_ADDRESS = re.compile(r"[^\s:]+:\s")


class ParsedText(NamedTuple):
    """A message's text in each of the forms that features read."""

    masked: str  # with a mark in the place of each name and link
    plain: str  # the same, without the marks of the names
    unaddressed: str  # the plain text, with its links put back at the end
    compared: str  # the unaddressed text as it is matched against others
    quotation: str  # the lines that it quotes
    words: list[str]  # of the masked text
    terms: list[str]  # the distinct words of the compared text
    letters: float  # its length; see `length_in_letters`
    forms: bytes  # a flag for each of FORMS

    @property
    def for_encoder(self) -> str:
        return self.plain.replace(URL_WORD, "link")


class ParsedChannel(NamedTuple):
    """Lines of one channel. `texts` and `moments` are of those that someone wrote."""

    lines: Sequence[Message]
    mentions: Mentions
    texts: Sequence[ParsedText]
    moments: Sequence[Moment | None]


class Transcript:
    """Arrays with a row for each message that someone wrote. System lines have no row.

    Several channels stand one after another, and no feature looks from one into the next: a row
    sees those from its `first` to its `last`. In a `live` transcript it sees none after itself.

    Without `any_script`, names and words are compared as they are spelled. With `stays_put`, what
    is rare or usual in a channel is judged by the rows so far, and only people who appear soon can
    be named; without it, all rows count. A model's folder says which of these it needs.

    `lines` has each row's position among all lines. `authors` and `addressees` are people's
    numbers. The `Events` are keyed by a person, or by `pair_key`:

    - `spoke`: the person wrote this row; `followed`: the first wrote it just after the second.
    - `named`: the person names someone in it; `named_by`: the first names the second.
    - `was_named`: it names the person; `addressed`: it names them before anyone else.
    - `system_events`: the person joined, left or the like just before it.
    """

    def __init__(
        self,
        channels: Sequence[ParsedChannel],
        *,
        any_script: bool,
        live: bool,
        stays_put: bool = False,
    ) -> None:
        self.any_script, self.live = any_script, live
        lines = list(chain.from_iterable(each.lines for each in channels))
        written = written_positions(lines)
        self.lines: Indices = np.array(written, np.int64)
        self.rows: Indices = np.arange(len(written))
        self._row_of_line: Indices = np.full(len(lines) + 1, NEVER)
        self._row_of_line[self.lines] = self.rows
        self.messages = list(map(lines.__getitem__, written))
        self.texts = list(chain.from_iterable(each.texts for each in channels))
        self.words = [each.words for each in self.texts]
        self.has_author = np.array([bool(m.author or m.author_id) for m in self.messages], bool)

        sizes = np.array([len(each.texts) for each in channels], np.int64)
        stops = sizes.cumsum()
        self.channels = list(map(slice, (stops - sizes).tolist(), stops.tolist()))
        self.first: Indices = np.repeat(stops - sizes, sizes)
        stop = np.repeat(stops, sizes)
        self.last: Indices = self.rows if live else stop - 1
        if stays_put:
            stop = np.minimum(stop, np.maximum(self.rows + 1, self.first + _LEAST_VISIBLE))
        self.sample = Sample(self.first, stop)
        elapsed = (elapsed_between(each.moments) for each in channels)
        self.seconds = np.fromiter(chain.from_iterable(elapsed), np.float64)

        mentions = Mentions.joined([each.mentions for each in channels])
        self.author_names = mentions.author_names
        self._index_authors(np.array(mentions.authors, np.int64))
        self._index_names(list(map(mentions.named.__getitem__, written)))

    def _index_authors(self, line_authors: Indices) -> None:
        system = np.flatnonzero(self._row_of_line[:-1] == NEVER)
        self.authors: Indices = line_authors[self.lines]
        self.spoke = Events(self.authors, self.rows)
        self.followed = Events(self.pair_key(self.authors[1:], self.authors[:-1]), self.rows[1:])
        self.system_events = Events(line_authors[system], np.searchsorted(self.lines, system))

    def _index_names(self, named: Sequence[dict[int, Naming]]) -> None:
        rows = self.rows.repeat(list(map(len, named)))
        others = np.fromiter(chain.from_iterable(named), np.int64)
        strengths = np.fromiter(chain.from_iterable(map(dict.values, named)), np.int8)
        self.namings = rows, others, strengths  # an entry for each name in each message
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
        """One number for each ordered pair, where the second is a person."""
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

    def of_next(self, values: Floats) -> Floats:
        """For each row, the value of the row after it, or 0 if it sees none."""
        following = np.zeros(len(self), np.float32)
        if not self.live:
            following[:-1] = values[1:] * (self.rows < self.last)[:-1]
        return following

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
        """The row of each author's message before, or NEVER if none is in reach."""
        return _within(self.spoke.before(self.authors, self.rows), self.rows, LOOK_BACK)

    @cached_property
    def own_next(self) -> Indices:
        """Likewise, of their next message."""
        if self.live:
            return np.full(len(self), NEVER)
        return _within(self.spoke.after(self.authors, self.rows), self.rows, LOOK_AHEAD)

    @cached_property
    def author_named(self) -> Indices:
        """The latest row before each that names its author, or NEVER."""
        return self.was_named.before(self.authors, self.rows)

    @cached_property
    def forms(self) -> dict[str, NDArray[np.bool_]]:
        """Each of FORMS, for each row."""
        flags = np.frombuffer(b"".join([each.forms for each in self.texts]), np.bool_)
        return dict(zip(FORMS, flags.reshape(-1, len(FORMS)).T, strict=True))

    def without_names(self, row: int) -> str:
        """A message's text with no name in it, unless that would spoil a quotation's lines."""
        text = self.texts[row]
        is_kept = self.addressees[row] == NEVER or text.quotation
        return self.messages[row].text if is_kept else text.unaddressed

    def overlap_vectors(
        self, vocabulary: Vocabulary, kinds: Sequence[str] = OVERLAPS, bags: Sequence[Bags] = ()
    ) -> dict[str, Sparse]:
        """Sparse vectors to compare the texts by. Each kind begins its features' stored names.

        `bags` are those of `bags_of`, where the caller has kept them.
        """
        words, *others = bags or bags_of(self.texts, vocabulary, kinds)
        vectors = word_vectors(words, self.sample, vocabulary, rare_in_channel=self.any_script)
        vectors.update(("trigrams", trigram_vectors(each, self.sample)) for each in others)
        return {kind: vectors[kind] for kind in kinds}

    def elapsed(self, earlier: Indices, later: Indices) -> Floats:
        """In seconds; 0 where a time is unknown or runs backwards."""
        return np.fmax(self.seconds[later] - self.seconds[earlier], 0).astype(np.float32)

    def log_minutes(self, earlier: Indices, later: Indices) -> Floats:
        """The gap on a log scale, where 1 is about an hour."""
        return np.asarray(np.log1p(np.minimum(self.elapsed(earlier, later), 1e6) / 60) / 4)


def bags_of(
    texts: Sequence[ParsedText], vocabulary: Vocabulary, kinds: Sequence[str]
) -> list[Bags]:
    """Their words, and their trigrams if those are among the `kinds` of overlap."""
    bags = [word_bags([each.terms for each in texts], vocabulary)]
    if "trigrams" in kinds:
        bags.append(trigram_bags([each.compared for each in texts]))
    return bags


def transcribe(
    *channels: Sequence[Message],
    any_script: bool = False,
    live: bool = False,
    stays_put: bool = False,
) -> Transcript:
    """Parse the channels' lines. `Transcript` explains the options."""
    options = {"any_script": any_script, "live": live, "stays_put": stays_put}
    return Transcript([_parse_channel(lines, **options) for lines in channels], **options)


def _parse_channel(
    lines: Sequence[Message], *, any_script: bool, live: bool, stays_put: bool
) -> ParsedChannel:
    visible: Iterable[int] | None = None  # for each line, how many lines' authors it can name
    if live:
        visible = count(1)
    elif stays_put:
        visible = map(max, count(1 + LOOK_AHEAD), repeat(_LEAST_VISIBLE))
    mentions = find_mentions(lines, any_script=any_script, visible=visible)
    texts = [
        parse_text(line.text, masked, any_script=any_script)
        for line, masked in zip(lines, mentions.masked_texts, strict=True)
        if line.kind != "system"
    ]
    moments = [moment_of(line.time) for line in lines if line.kind != "system"]
    return ParsedChannel(lines, mentions, texts, moments)


def parse_text(text: str, masked: str, *, any_script: bool) -> ParsedText:
    """`masked` is the text as `names_in` gives it."""
    start = text[:MAX_CHARACTERS]
    plain = masked.replace(NAME_WORD, "").strip()
    links = URL.findall(start) if "://" in start or "www." in start else ()
    unaddressed = " ".join([plain.replace(URL_WORD, ""), *links])
    compared = folded(unaddressed) if any_script else unaddressed
    terms = words = split_words(compared)
    if masked != unaddressed:
        words = split_words(folded(masked) if any_script else masked)
    if any_script:
        terms = terms + character_pairs(compared)
    quotation = " ".join(_QUOTED.findall(start)) if ">" in start else ""
    return ParsedText(
        masked,
        plain,
        unaddressed,
        compared,
        quotation,
        words,
        list(filter(str.isalnum, dict.fromkeys(terms))),
        length_in_letters(plain),
        _forms(text, plain, quotation),
    )


def _forms(text: str, plain: str, quotation: str) -> bytes:
    """In the order of FORMS. They are bytes, so that many messages' flags join quickly."""
    asks = _QUESTION_MARK.search(plain) is not None
    return bytes(
        (
            asks,
            asks and _QUESTION_END.search(plain) is not None,
            plain.endswith((".", "\u3002")) and plain[-2:-1] not in ("", "."),
            plain.endswith((",", ":", "..")),
            URL_WORD in plain,
            _COMMAND.match(plain) is not None,
            _CORRECTION.match(plain) is not None,
            _DIGIT.search(plain) is not None,
            _CODE.search(plain) is not None,
            _ADDRESS.match(plain) is not None,
            plain[:1].isupper(),
            bool(quotation),
            ("@" in text or "\uff20" in text) and _AT_SIGN.search(text) is not None,
            not text.strip(),
        )
    )


def _within(found: Indices, rows: Indices, horizon: int) -> Indices:
    return np.where(np.abs(found - rows) <= horizon, found, NEVER)
