"""From labelled channels to the stretches that a network trains on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.encoders import ENCODERS, TokenTable
from replygraph.errors import ReplyGraphError
from replygraph.evaluation.labels import LabelledChannel
from replygraph.models.folder import TOKEN_TABLE, TOKENIZER
from replygraph.models.registry import model_path
from replygraph.models.soft_ancestor.featurizer import (
    FeatureSpec,
    Featurized,
    Featurizer,
    allowed_candidates,
    available_features,
)
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.transcript import Transcript, transcribe
from replygraph.progress import Progress
from replygraph.text.tokenize import Vocabulary
from replygraph.training.cache import CachedEncoder

Mask = NDArray[np.bool_]

_NEARLY_ALL = 0.8  # with a link on this share of its messages, a channel is labelled throughout
_SOME_STARTS = 0.05  # with this share of starts among the links, starts get labels too
_NO_CLICK = 1e-3  # the visibility of a start among clicks: none is ever clicked


@dataclass(frozen=True)
class Example:
    """The network's inputs, and arrays of shape (rows, candidates) for the loss.

    `visibility` is the log of how likely each link would be to have a label, were it the true one.
    `texts` are those of the nodes, for the matcher.
    """

    inputs: dict[str, NDArray[Any]]
    gold_parents: Mask
    gold_thread: Mask
    visibility: Floats
    texts: NDArray[np.object_]


@dataclass(frozen=True)
class Visibility:
    """How often a link gets a label where only some do, as a share of how often a far one does.

    `previous` is for a link to the message just before, and `own` for one to the same author.
    """

    start: float = 1.0
    previous: float = 1.0
    own: float = 1.0

    def of(self, distances: Indices, is_own: Mask) -> Floats:
        """The log of it for links of these lengths."""
        logs = np.log(self.previous) / np.maximum(distances, 1) ** 2 + is_own * np.log(self.own)
        return np.asarray(np.where(distances == 0, np.log(self.start), logs), np.float32)


class Stretch:
    """A labelled channel, or a part of one, with its features and its labels by row.

    `labelled` are the rows that have a label. `parents` has the shape (rows, most parents + 1).
    """

    def __init__(
        self, channel: LabelledChannel, featurized: Featurized, visibility: Visibility
    ) -> None:
        self.channel, self.featurized, self.visibility = channel, featurized, visibility
        transcript = featurized.transcript
        self.labelled = np.flatnonzero(np.isin(transcript.lines, channel.scored))
        self.threads = channel.threads[transcript.lines]
        parents = np.full((len(transcript), max(map(len, channel.parents)) + 1), NEVER)
        for row, line in enumerate(transcript.lines):
            parents[row, : len(channel.parents[line])] = channel.parents[line]
        self.parents = transcript.rows_of(parents)
        self._texts = np.array([text.for_encoder for text in transcript.texts], object)
        numbers, first_rows = np.unique(self.threads, return_index=True)
        # Where only threads are labelled, a thread's first message is the one that starts it.
        # That includes one whose thread lies out of reach, as any link would be wrong for it.
        self._starts = np.isin(transcript.rows, first_rows[numbers != NEVER])
        self._starts &= parents[:, 0] == NEVER
        self._starts |= self.parents[:, 0] == transcript.rows

    @property
    def span(self) -> Indices:
        """The rows from the first label to the last."""
        return np.arange(self.labelled[0], self.labelled[-1] + 1)

    def example(
        self, rows: Indices, given_links: Mask | bool = False, given_threads: Mask | bool = False
    ) -> Example:
        """Of these rows. Some of their links, and some threads, may be given as in an export."""
        known_parents = np.where(given_links, self.parents[rows, 0], NEVER)
        candidates = self.featurized.candidates(rows, known_parents)
        known_threads = np.where(given_threads, self.threads, NEVER)
        allowed = allowed_candidates(rows, candidates, known_parents, known_threads)
        usable = allowed & np.isin(rows, self.labelled)[:, None]
        parents = (candidates[:, :, None] == self.parents[rows, None, :]).any(axis=2)
        own = self.threads[rows, None]
        thread = (self.threads[candidates] == own) & (own != NEVER)
        thread &= (candidates == rows[:, None]) == self._starts[rows, None]
        authors = self.featurized.transcript.authors
        inputs = self.featurized.inputs(rows, candidates, allowed)
        return Example(
            inputs,
            parents & usable,
            thread & usable,
            self.visibility.of(
                rows[:, None] - candidates, authors[candidates] == authors[rows, None]
            ),
            self._texts[inputs["nodes"]],
        )


def prepare(
    parts: Sequence[LabelledChannel],
    config: Config,
    progress: Progress,
    featurizer: Featurizer | None = None,
) -> tuple[Featurizer, list[Stretch]]:
    """Featurize the parts, with the starting model's featurizer or else with a new one."""
    any_script = featurizer is None or featurizer.spec.any_script
    stays_put = featurizer is None or featurizer.spec.stays_put
    transcripts = [
        transcribe(part.messages, any_script=any_script, stays_put=stays_put) for part in parts
    ]
    featurizer = featurizer or _new_featurizer(parts, transcripts, config)
    stretches = []
    with progress.task("Describing messages", sum(map(len, transcripts))) as advance:
        for part, transcript in zip(parts, transcripts, strict=True):
            featurized = featurizer.featurize(transcript)
            stretches.append(Stretch(part, featurized, visibility_in(part, config)))
            advance(len(transcript))
    return featurizer, stretches


def has_few_links(channel: LabelledChannel) -> bool:
    """Whether links are labelled here and there, as reply clicks are, and not throughout."""
    linked = [position for position in channel.scored if channel.parents[position]]
    if channel.annotated or not linked:
        return False
    first = 0 if len(linked) < 10 else linked[0]  # so few say nothing of where labelling began
    written = sum(message.kind != "system" for message in channel.messages[first : linked[-1] + 1])
    return len(linked) < _NEARLY_ALL * written


def visibility_in(part: LabelledChannel, config: Config) -> Visibility:
    if not has_few_links(part):
        return Visibility()
    starts = sum(part.parents[position] == (position,) for position in part.scored)
    states_starts = starts >= _SOME_STARTS * sum(map(bool, part.parents))
    if not config.has_clicks(part.community):
        return Visibility(start=1 if states_starts else config.start_visibility)
    return Visibility(
        1 if states_starts else _NO_CLICK, config.click_visibility, config.own_visibility
    )


def _new_featurizer(
    parts: Sequence[LabelledChannel], transcripts: Sequence[Transcript], config: Config
) -> Featurizer:
    encoder = (
        CachedEncoder.from_hub(ENCODERS[config.encoder]) if config.encoder in ENCODERS else None
    )
    table = _token_table(config.tokens)
    message_features, pair_features = available_features(
        with_encoder=encoder is not None, with_table=table is not None, overlaps=config.overlaps
    )
    spec = FeatureSpec(
        message_features=message_features,
        pair_features=pair_features,
        candidates=config.candidates,
        recent_candidates=config.recent_candidates,
        similar_candidates=config.similar_candidates if table else 0,
        opener_is_candidate=True,
        any_script=True,
        encodes_only_english=True,
        stays_put=True,
        live_rows=1 if config.live_epochs and config.live_rounds == 0 else FeatureSpec.live_rows,
        live_context=config.live_context,
    )
    texts: defaultdict[str, list[list[str]]] = defaultdict(list)
    for part, transcript in zip(parts, transcripts, strict=True):
        texts[part.community] += transcript.words
    vocabulary = Vocabulary.from_communities(texts.values(), config.vocabulary)
    return Featurizer(spec, vocabulary, encoder, table)


def _token_table(choice: str) -> TokenTable | None:
    if choice == "none":
        return None
    folder = model_path("fast") if choice == "multilingual" else Path(choice)
    try:
        return TokenTable((folder / TOKENIZER).read_bytes(), (folder / TOKEN_TABLE).read_bytes())
    except Exception as error:  # the two libraries' errors share no base class
        raise ReplyGraphError(
            f"'tokens' must be none, multilingual or a folder with {TOKENIZER} and {TOKEN_TABLE}; "
            f"{choice}: {getattr(error, 'strerror', None) or error}"
        ) from None
