"""What the matcher learns: to correct the proposals of a soft-ancestor network.

Those corrections alone would teach it little, since most links are plain from who spoke when. So it
also learns to find each parent, and each start, from the text alone.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding

from replygraph.models.soft_ancestor.matcher import (
    MOST_SUBWORDS,
    Embedder,
    Shortlist,
    equal_lengths,
)
from replygraph.models.soft_ancestor.train.data import Example
from replygraph.models.soft_ancestor.train.examples import Examples
from replygraph.models.soft_ancestor.train.matcher.network import MatcherNetwork, Shapes, Side
from replygraph.models.soft_ancestor.train.task import (
    negative_log_likelihood,
    partial_label_loss,
    to_tensors,
)
from replygraph.runtime import on_all_cores

_THREAD_LOSS, _PARENT_BY_TEXT_LOSS, _START_BY_TEXT_LOSS = 0.5, 0.4, 0.4
_SHARPNESS = 12.0  # turns the cosine of a reply and a parent into a logit
_MOST_CACHED_TEXTS = 300_000  # about 5 GB


class LowerStates:
    """The output of the encoder's frozen layers, which run in 8 bits as they will in use."""

    def __init__(self, embedder: Embedder, session: Any) -> None:
        self._embedder, self._session = embedder, session
        self.cache: dict[str, Any] = {}

    def of(self, texts: Sequence[str]) -> tuple[list[str], Tensor, Shapes]:
        """The distinct texts by length, with the upper layers' input for them."""
        distinct = list(dict.fromkeys(texts))
        if len(self.cache) > _MOST_CACHED_TEXTS:
            self.cache.clear()
        missing = [text for text in distinct if text not in self.cache]
        ids = self._embedder.ids(missing)

        def encode(members: list[int]) -> None:
            vectors = self._embedder.vectors([ids[member] for member in members])
            states = self._session.run(None, {"vectors": vectors})[0].astype(np.float16)
            self.cache.update(zip((missing[member] for member in members), states, strict=True))

        on_all_cores(encode, list(equal_lengths(list(map(len, ids)))))
        distinct.sort(key=lambda text: len(self.cache[text]))
        states = [self.cache[text] for text in distinct]
        lengths, counts = np.unique(list(map(len, states)), return_counts=True)
        shapes = list(zip(counts.tolist(), lengths.tolist(), strict=True))
        return distinct, torch.from_numpy(np.concatenate(states)).float(), shapes


class _Read(NamedTuple):
    """An example as the matcher saw it."""

    logits: Tensor  # (rows, candidates)
    summaries: Tensor  # (texts, width)
    places: Tensor  # (rows, candidates): each one's text among those, or -1 if it was not read


class MatcherTask:
    """The losses and the dev score, for the training loop."""

    def __init__(
        self,
        examples: Examples,
        dev: Sequence[Example],
        proposer: nn.Module,
        pair_features: Sequence[str],
        lower: LowerStates,
        window: int,
    ) -> None:
        self.steps = examples.steps
        self._examples, self._dev, self._proposer = examples, dev, proposer.eval()
        self._pair_features, self._lower, self._window = pair_features, lower, window

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        assert isinstance(network, MatcherNetwork)
        for example in self._examples.epoch(random):
            if (read := self.read(network, example)) is None:
                continue
            gold, visibility = map(torch.from_numpy, (example.gold_parents, example.visibility))
            thread = torch.from_numpy(example.gold_thread)
            rounds = [read.logits.log_softmax(1)]
            total = partial_label_loss(rounds, gold, thread, _THREAD_LOSS, visibility)
            yield (total + _text_loss(network, read, gold, visibility)) / self._window

    @torch.no_grad()
    def validate(self, network: nn.Module) -> dict[str, float]:
        """The share of dev's labelled messages whose best candidate is right."""
        assert isinstance(network, MatcherNetwork)
        right = []
        for example in self._dev:
            if read := self.read(network, example):
                has_parent = example.gold_parents.any(axis=1, keepdims=True)
                gold = np.where(has_parent, example.gold_parents, example.gold_thread)
                best = np.take_along_axis(gold, read.logits.argmax(1, True).numpy(), axis=1)
                right += best[gold.any(axis=1), 0].tolist()
        return {"accuracy": 100 * sum(right) / max(len(right), 1)}

    def read(self, network: MatcherNetwork, example: Example) -> _Read | None:
        """None where no labelled message is in doubt."""
        with torch.no_grad():
            proposed = self._proposer(to_tensors(example.inputs))[-1]
        is_labelled = (example.gold_parents | example.gold_thread).any(axis=1, keepdims=True)
        probabilities = proposed.exp().numpy() * is_labelled
        # Here a message is known by its place in the flattened texts.
        cells = np.arange(example.texts.size).reshape(example.texts.shape)
        pairs = Shortlist.of(
            probabilities, cells, example.inputs["pair_features"], self._pair_features
        )
        if not len(pairs.rows):
            return None
        texts, states, shapes = self._lower.of(example.texts.take(pairs.messages()).tolist())
        subwords, summaries = network.upper(states, shapes)

        place = {text: at for at, text in enumerate(texts)}
        places = torch.tensor([[place.get(text, -1) for text in row] for row in example.texts])
        lengths = torch.tensor([length for count, length in shapes for _ in range(count)])
        steps = torch.arange(MOST_SUBWORDS)
        is_real = steps < lengths[:, None]
        padded = embedding((lengths.cumsum(0) - lengths)[:, None] + steps * is_real, subwords)
        rows, columns, replies, others, cues = map(torch.from_numpy, pairs)
        reply, other = (
            Side(padded.index_select(0, own), is_real[own].float(), embedding(own, summaries))
            for own in (places.take(replies), places.take(others))
        )
        scores = network.head(reply, other, cues)
        logits = proposed.index_put((rows, columns), scores, accumulate=True)
        return _Read(logits, summaries, places)


def _text_loss(network: MatcherNetwork, read: _Read, gold: Tensor, visibility: Tensor) -> Tensor:
    """Of finding each parent among all the texts of the window, and of telling the starts."""
    head, (_, summaries, places) = network.head, read
    usable = gold.any(dim=1) & (places[:, 0] >= 0)
    places, gold, shows_starts = places[usable], gold[usable], visibility[usable, 0] == 0
    replies = embedding(places[:, 0], summaries)

    logits = _SHARPNESS * head.query(replies) @ head.key(summaries).T
    texts = torch.arange(len(summaries))
    is_itself = places[:, :1] == texts
    is_parent = ((places[..., None] == texts) & gold[..., None]).any(dim=1) & ~is_itself
    parents = logits.masked_fill(is_itself, -1e4).log_softmax(1)
    starts = binary_cross_entropy_with_logits(
        head.of_start(replies)[shows_starts, 0], gold[shows_starts, 0].float(), reduction="sum"
    )
    by_text = negative_log_likelihood(parents, is_parent)
    return _PARENT_BY_TEXT_LOSS * by_text + _START_BY_TEXT_LOSS * starts
