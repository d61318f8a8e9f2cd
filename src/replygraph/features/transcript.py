"""A stretch of one channel, analysed once, for all the features to draw on."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from replygraph.features.events import NEVER, Events, Floats, Indices
from replygraph.features.mentions import MAX_CHARACTERS, find_mentions
from replygraph.features.overlap import trigram_vectors, word_vectors
from replygraph.features.roster import Naming
from replygraph.features.scripts import character_pairs, folded
from replygraph.features.words import NAME_WORD, URL, URL_WORD, Vocabulary, split_words
from replygraph.messages import Message, written_positions
from replygraph.times import elapsed_seconds

LOOK_BACK = 200  # no candidate, and no habit, lies further back than this many messages
LOOK_AHEAD = 25
_QUOTED = re.compile(r"^ {0,3}> ?(?=[^>\n]{4})(.+)", re.MULTILINE)


class Transcript:
    """Arrays with a row for each message that someone wrote. System lines have no row.

    Without `any_script`, names and words are compared as they are spelled. A model needs the
    reading that it was trained with.
    """

    def __init__(self, lines: Sequence[Message], *, any_script: bool = False) -> None:
        self.any_script = any_script
        mentions = find_mentions(lines, any_script=any_script)
        written = written_positions(lines)
        self.lines: Indices = np.array(written, np.int64)
        self.rows: Indices = np.arange(len(written))
        self._row_of_line: Indices = np.full(len(lines) + 1, NEVER)
        self._row_of_line[self.lines] = self.rows
        self.messages = [lines[position] for position in written]
        self.masked_texts = [mentions.masked_texts[position] for position in written]
        self.words = [split_words(self._comparable(text)) for text in self.masked_texts]
        self.seconds = np.array(elapsed_seconds(message.time for message in self.messages))
        self.has_author = np.array([bool(m.author or m.author_id) for m in self.messages], bool)
        self.author_names = mentions.author_names

        line_authors = np.array(mentions.authors, np.int64)
        system = np.setdiff1d(np.arange(len(lines)), self.lines)
        self.authors: Indices = line_authors[self.lines]
        self.spoke = Events(self.authors, self.rows)
        self.followed = Events(self.pair_key(self.authors[1:], self.authors[:-1]), self.rows[1:])
        # Joins and the like stand at the row of the next written message.
        self.system_events = Events(line_authors[system], np.searchsorted(self.lines, system))

        namings = [
            (row, other, naming)
            for row, position in enumerate(written)
            for other, naming in mentions.named[position].items()
        ]
        rows, others, strengths = np.array(namings, np.int64).reshape(-1, 3).T
        shape = (len(written), len(self.author_names))
        self.naming = csr_array((strengths.astype(np.int8), (rows, others)), shape=shape)
        rows, others = rows[strengths > Naming.ROUGHLY], others[strengths > Naming.ROUGHLY]
        self.was_named = Events(others, rows)
        self.named = Events(self.authors[rows], rows)
        self.named_by = Events(self.pair_key(self.authors[rows], others), rows)
        self.addressees: Indices = np.full(len(written), NEVER)
        self.addressees[rows[::-1]] = others[::-1]  # the first name of a message wins

    def __len__(self) -> int:
        return len(self.rows)

    def rows_of(self, lines: Indices) -> Indices:
        """The rows of these lines; NEVER for a system line, and for NEVER."""
        return self._row_of_line[lines]

    def pair_key(self, speakers: Indices, others: Indices) -> Indices:
        return speakers * len(self.author_names) + others

    @cached_property
    def own_previous(self) -> Indices:
        return _within(self.spoke.before(self.authors, self.rows), self.rows, LOOK_BACK)

    @cached_property
    def own_next(self) -> Indices:
        return _within(self.spoke.after(self.authors, self.rows), self.rows, LOOK_AHEAD)

    @cached_property
    def plain_texts(self) -> list[str]:
        """The texts less the names in them, which say nothing of the subject."""
        return [text.replace(NAME_WORD, "").strip() for text in self.masked_texts]

    def encoder_texts(self) -> list[str]:
        return [text.replace(URL_WORD, "link") for text in self.plain_texts]

    @cached_property
    def unaddressed_texts(self) -> list[str]:
        """The plain texts, with their links put back at the end."""
        return [
            " ".join([text.replace(URL_WORD, ""), *URL.findall(message.text[:MAX_CHARACTERS])])
            for text, message in zip(self.plain_texts, self.messages, strict=True)
        ]

    @cached_property
    def quotations(self) -> list[str]:
        """What each message quotes in lines that start with `>`."""
        texts = (message.text[:MAX_CHARACTERS] for message in self.messages)
        return [" ".join(_QUOTED.findall(text)) if ">" in text else "" for text in texts]

    def without_names(self, row: int) -> str:
        """A message's text with no name in it, unless that would spoil a quotation's lines."""
        is_kept = self.addressees[row] == NEVER or self.quotations[row]
        return self.messages[row].text if is_kept else self.unaddressed_texts[row]

    def overlap_vectors(self, vocabulary: Vocabulary) -> dict[str, csr_array]:
        texts = [self._comparable(text) for text in self.unaddressed_texts]
        words = [split_words(text) for text in texts]
        if self.any_script:
            words = [own + character_pairs(text) for own, text in zip(words, texts, strict=True)]
        vectors = word_vectors(words, vocabulary, rare_in_channel=self.any_script)
        return {**vectors, "trigrams": trigram_vectors(texts)}

    def _comparable(self, text: str) -> str:
        return folded(text) if self.any_script else text

    def log_minutes(self, earlier: Indices, later: Indices) -> Floats:
        """The gap on a log scale, where 1 is about an hour; 0 where a time is unknown."""
        seconds = np.nan_to_num(self.seconds[later] - self.seconds[earlier]).astype(np.float32)
        return np.asarray(np.log1p(seconds.clip(0, 1e6) / 60) / 4, np.float32)


def _within(found: Indices, rows: Indices, horizon: int) -> Indices:
    return np.where(np.abs(found - rows) <= horizon, found, NEVER)
