"""The soft-ancestor network.

It follows Zhu et al. 2020 in letting each candidate parent gather its ancestors. Unlike theirs, it
encodes each message once, takes the ancestors from its own probabilities in training as in use,
and revises every link in every round.

A live network is the same with all that looks ahead left out, and has weights of its own.

Shapes: R rows (the messages being linked), N nodes (the rows, then older messages, then one
blank), K candidates, S shortlisted candidates, W width.
"""

from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, pad

from replygraph.encoders import ENCODERS
from replygraph.models.soft_ancestor.featurizer import NEIGHBOURS, Featurizer
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.matching import Matching
from replygraph.models.soft_ancestor.train.structure import EVIDENCE, TIES, Relations, Structure
from replygraph.text.tokenize import HEAD_WORDS, PADDING, UNKNOWN

_RULED_OUT = -1e4  # added to the logit of a candidate that is not allowed
_FIRST_WORDS, _LAST_WORDS = 3, 1  # these have places of their own, beside the bag of all words
_MATCH_WIDTH = 24  # of the elementwise product of a pair's two messages


class SoftAncestorNetwork(nn.Module):
    """Scores each pair by itself, and then revises the best ones in the light of the threads."""

    def __init__(self, config: Config, featurizer: Featurizer) -> None:
        super().__init__()
        self.shortlist, self.live = config.shortlist, featurizer.live
        self.encoder = _MessageEncoder(config, featurizer)
        self.mixer = _PairMixer(config.width, len(featurizer.spec.pair_features))
        self.score = nn.Sequential(
            nn.ReLU(),
            nn.Linear(config.width, config.width // 2),
            nn.ReLU(),
            nn.Linear(config.width // 2, 1),
        )
        # Messages are compared by their words, and by each kind of embedding.
        embedders = (self.encoder.meaning, self.encoder.tokens)
        similarities = 1 + sum(layer is not None for layer in embedders)
        rounds = (
            config.rounds if config.live_rounds is None or not self.live else config.live_rounds
        )
        self.rounds = nn.ModuleList(_Round(config, similarities) for _ in range(rounds))
        self.matching = None
        if config.matcher != "none":
            for _ in range(config.matcher_rounds):
                added = _Round(config, similarities)
                nn.init.zeros_(added.get_parameter("score.1.weight"))  # so it changes nothing yet
                self.rounds.append(added)
            self.matching = Matching(config.width, len(self.rounds))
            self.shortlist = config.matcher_shortlist

    def forward(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        """Log probabilities of shape (R, K): the first ones, then those of each round."""
        candidates, matching = inputs["candidates"], self.matching
        rows = candidates.shape[0]
        match = matching and matching(inputs["readings"], candidates, inputs["allowed"])
        nodes = self.encoder(inputs, matching.to_message(match.roles) if matching and match else 0)
        pairs = self.mixer(nodes, candidates, inputs["pair_features"])
        logits = penalty = _RULED_OUT * (~inputs["allowed"]).float()
        if matching and match:
            pairs = pairs + matching.to_pair(match.measures.flatten(0, 1))
            logits = logits + matching.to_logit(match.measures)[..., 0]
        logits = self.score(pairs).view_as(penalty) + logits
        outputs = [logits.log_softmax(1)]

        best = logits.topk(self.shortlist, dim=1).indices
        shortlist, penalty = candidates.gather(1, best), penalty.gather(1, best)
        flat = best + torch.arange(rows)[:, None] * candidates.shape[1]
        pairs = torch.relu(embedding(flat.flatten(), pairs))
        if matching and match:
            to_pairs, to_logits = matching.of_shortlist(match, candidates, best, pairs)
            pairs, logits = pairs + to_pairs, logits.scatter_add(1, best, to_logits)
            outputs.append(logits.log_softmax(1))
        similarities = [inputs["word_overlap"]]
        if "meaning" in inputs:
            similarities.append(inputs["meaning"][:rows] @ inputs["meaning"][:rows].T)
        if "gist" in inputs:
            similarities.append(inputs["gist"] @ inputs["gist"].T)
        relations = Relations(inputs, shortlist, similarities, live=self.live)

        for number, step in enumerate(cast(Iterable[_Round], self.rounds)):
            latest = outputs[-1].detach().clamp(min=-20)
            structure = Structure(latest.exp(), candidates, relations)
            belief = latest.gather(1, best)[..., None]
            links = (belief.exp().mT @ pairs.view(rows, self.shortlist, -1))[:, 0]
            nodes = step.gather_threads(nodes, links, structure)
            evidence = [structure.evidence(), belief.exp(), belief / 10]
            pairs = pairs + step.mixer(nodes, shortlist, torch.cat(evidence, dim=2))
            if matching and match:
                groups = [structure.same_thread, structure.descendants()]
                pairs = pairs + matching.of_threads(
                    match, number, shortlist, relations.earlier, groups
                )
            pairs = step.compare(pairs, structure.ties(), penalty)
            logits = logits.scatter_add(1, best, step.score(pairs).view_as(best))
            outputs.append(logits.log_softmax(1))
        return outputs


class _MessageEncoder(nn.Module):
    """A vector for each message, from its features, its words and its neighbours."""

    def __init__(self, config: Config, featurizer: Featurizer) -> None:
        super().__init__()
        features, vocabulary = len(featurizer.spec.message_features), len(featurizer.vocabulary)
        self.word_dropout = config.word_dropout
        self.words = nn.Embedding(vocabulary, config.word_width, padding_idx=PADDING)
        with torch.no_grad():
            self.words.weight.mul_(0.1)
        text_width = (_FIRST_WORDS + _LAST_WORDS + 2) * config.word_width
        self.meaning = None
        if config.encoder in ENCODERS:
            self.meaning = nn.Linear(ENCODERS[config.encoder].width, config.meaning_width)
            text_width += config.meaning_width
        self.tokens = None
        if featurizer.table:
            self.tokens = nn.Linear(2 * featurizer.table.width, config.token_width)
            text_width += config.token_width
        self.dropout = nn.Dropout(config.dropout)
        self.own = nn.Linear(features + text_width, config.width)
        self.for_neighbours = nn.Linear(config.width, config.width // 2)
        in_context = config.width + len(NEIGHBOURS) * (config.width // 2)
        self.in_context = nn.Linear(in_context, config.width)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, inputs: dict[str, Tensor], matched: Tensor | int) -> Tensor:
        """Shape (N, W). `matched` is what a matcher adds to each message."""
        text = self._words(inputs["words"])
        if self.meaning is not None:
            text.append(4 * self.meaning(self.dropout(inputs["meaning"])))
        if self.tokens is not None:
            text.append(2 * self.tokens(self.dropout(inputs["tokens"].flatten(1))))
        own = torch.cat([inputs["message_features"], self.dropout(torch.cat(text, dim=1))], dim=1)
        own = torch.relu(self.own(own) + matched)
        around = embedding(inputs["neighbours"], _with_blank(self.for_neighbours(own))).flatten(1)
        context = torch.relu(self.in_context(torch.cat([own, self.dropout(around)], dim=1)))
        return _with_blank(self.dropout(self.norm(own + context)))

    def _words(self, ids: Tensor) -> list[Tensor]:
        present = ids != PADDING
        if self.training:
            ids = ids.masked_fill(present & (torch.rand(ids.shape) < self.word_dropout), UNKNOWN)
        vectors = self.words(ids)
        return [
            vectors[:, :_FIRST_WORDS].flatten(1),
            vectors[:, HEAD_WORDS : HEAD_WORDS + _LAST_WORDS].flatten(1),
            vectors.sum(1) / (present.float().sum(1, keepdim=True) + 1).sqrt(),
            vectors.amax(1),
        ]


class _PairMixer(nn.Module):
    """A vector for each pair, from its own features and the vectors of its two messages."""

    def __init__(self, width: int, features: int) -> None:
        super().__init__()
        self.as_target = nn.Linear(width, width + _MATCH_WIDTH)
        self.as_candidate = nn.Linear(width, width, bias=False)
        self.candidate_match = nn.Linear(width, _MATCH_WIDTH)
        self.pair = nn.Linear(features + _MATCH_WIDTH, width, bias=False)

    def forward(self, nodes: Tensor, candidates: Tensor, features: Tensor) -> Tensor:
        """(N, W), (R, K) and (R, K, features) to (R * K, W)."""
        target = 0.5 * self.as_target(nodes[: candidates.shape[0]])[:, None]
        match = target[..., :_MATCH_WIDTH] * embedding(candidates, self.candidate_match(nodes))
        ends = target[..., _MATCH_WIDTH:] + embedding(candidates, 0.5 * self.as_candidate(nodes))
        # One layer over the features and the match, which are too large to join first.
        of_features, of_match = (
            self.pair.weight[:, :-_MATCH_WIDTH],
            self.pair.weight[:, -_MATCH_WIDTH:],
        )
        mixed = torch.addmm(ends.flatten(0, 1), match.flatten(0, 1), of_match.T)
        return torch.addmm(mixed, features.flatten(0, 1), of_features.T, alpha=2)


class _Round(nn.Module):
    """Messages gather their threads; then a transformer layer compares each one's shortlist."""

    def __init__(self, config: Config, similarities: int) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.summary = nn.Linear(2 * width, width // 2)
        self.gather = nn.Linear(width + 5 * (width // 2), width)
        self.node_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)
        self.mixer = _PairMixer(width, EVIDENCE + 2 * similarities + 2)
        self.attention_norm = nn.LayerNorm(width)
        self.attention_in = nn.Linear(width, 3 * width)
        self.tie_bias = nn.Linear(TIES, config.heads, bias=False)
        self.tie_out = nn.Linear(TIES * config.heads, width)
        self.attention_out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.score = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def gather_threads(self, nodes: Tensor, links: Tensor, structure: Structure) -> Tensor:
        """Update the (N, W) nodes, given each row's expected link vector, (R, W)."""
        rows = links.shape[0]
        own = torch.relu(self.summary(torch.cat([nodes[:rows], links], dim=1)))
        pooled = [
            torch.zeros_like(own) if pool is None else pool @ own / pool.sum(1, True).clamp(min=1)
            for pool in structure.pools()
        ]
        update = torch.relu(self.gather(torch.cat([nodes[:rows], own, *pooled], dim=1)))
        update = pad(self.dropout(update), (0, 0, 0, nodes.shape[0] - rows))
        updated: Tensor = self.node_norm(nodes + update)
        return updated

    def compare(self, pairs: Tensor, ties: Tensor, penalty: Tensor) -> Tensor:
        """(R * S, W) to the same, given the ties between candidates, (R, S, S, TIES).

        Where Zhu et al. mask attention to all but ancestors, each head here learns which ties to
        follow, and reports those that it did.
        """
        normed, layer = self.attention_norm(pairs), self.attention_in
        query, key, value = (
            linear(normed, weight, bias).view(*penalty.shape, self.heads, -1).transpose(1, 2)
            for weight, bias in zip(layer.weight.chunk(3), layer.bias.chunk(3), strict=True)
        )
        weights = query @ key.transpose(2, 3) / query.shape[3] ** 0.5 + penalty[:, None, None]
        weights = (weights + linear(ties, 4 * self.tie_bias.weight).permute(0, 3, 1, 2)).softmax(3)
        pairs = pairs + self.attention_out((weights @ value).transpose(1, 2).reshape_as(pairs))
        pairs = pairs + self.tie_out((weights.transpose(1, 2) @ ties).view(-1, TIES * self.heads))
        return torch.add(pairs, self.feed_forward(pairs))


def _with_blank(nodes: Tensor) -> Tensor:
    """With the last node, of zeros, which stands for a message that is absent."""
    return pad(nodes, (0, 0, 0, 1))
