"""The soft-ancestor network, and the threads that its soft reply matrix implies.

It follows Zhu et al. 2020 in letting each candidate parent gather its ancestors. Unlike theirs, it
encodes each message once, takes the ancestors from its own probabilities in training as in use,
and revises every link in every round.

A live network is the same with all that looks ahead left out, and has weights of its own.

Shapes: R rows (the messages being linked), N nodes (the rows, then older messages, then one
blank), K candidates, S shortlisted candidates, W width.
"""

from collections.abc import Callable, Iterable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, pad

from replygraph.encoders import ENCODERS
from replygraph.models.soft_ancestor.featurizer import NEIGHBOURS, Featurizer
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.matching import Matching
from replygraph.text.tokenize import HEAD_WORDS, PADDING, UNKNOWN

_RULED_OUT = -1e4  # added to the logit of a candidate that is not allowed
_FIRST_WORDS, _LAST_WORDS = 3, 1  # these have places of their own, beside the bag of all words
_MATCH_WIDTH = 24  # of the elementwise product of a pair's two messages
_DOUBLINGS = 5  # follows reply chains up to 2**6 - 1 links long
_EVIDENCE, _TIES = 20, 7  # how many numbers `Structure.evidence` and `Structure.among` give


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
        self.rounds = nn.ModuleList(_Round(config, similarities) for _ in range(config.rounds))
        self.matching = None
        if config.matcher != "none":
            self.matching = Matching(config.width, config.rounds)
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
        relations = Relations(
            inputs["authors"], inputs["addressees"], inputs["neighbours"], live=self.live
        )
        similarities = [inputs["word_overlap"]]
        if "meaning" in inputs:
            similarities.append(inputs["meaning"][:rows] @ inputs["meaning"][:rows].T)
        if "gist" in inputs:
            similarities.append(inputs["gist"] @ inputs["gist"].T)

        for number, step in enumerate(cast(Iterable[_Round], self.rounds)):
            latest = outputs[-1].detach().clamp(min=-20)
            structure = Structure(latest.exp(), candidates, relations)
            belief = latest.gather(1, best)[..., None]
            links = (belief.exp().mT @ pairs.view(rows, self.shortlist, -1))[:, 0]
            nodes = step.gather_threads(nodes, links, structure)
            evidence = [structure.evidence(shortlist, similarities), belief.exp(), belief / 10]
            pairs = pairs + step.mixer(nodes, shortlist, torch.cat(evidence, dim=2))
            if matching and match:
                groups = [structure.same_thread, structure.descendants()]
                pairs = pairs + matching.of_threads(
                    match, number, shortlist, relations.earlier, groups
                )
            pairs = step.compare(pairs, structure.among(shortlist), penalty)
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
        self.mixer = _PairMixer(width, _EVIDENCE + 2 * similarities + 2)
        self.attention_norm = nn.LayerNorm(width)
        self.attention_in = nn.Linear(width, 3 * width)
        self.tie_bias = nn.Linear(_TIES, config.heads, bias=False)
        self.tie_out = nn.Linear(_TIES * config.heads, width)
        self.attention_out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.score = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def gather_threads(self, nodes: Tensor, links: Tensor, structure: "Structure") -> Tensor:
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
        """(R * S, W) to the same, given the ties between candidates, (R, S, S, _TIES).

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
        pairs = pairs + self.tie_out((weights.transpose(1, 2) @ ties).view(-1, _TIES * self.heads))
        return torch.add(pairs, self.feed_forward(pairs))


# The threads that the probabilities imply


class Relations:
    """What holds between rows and nodes whatever the links are. A `live` row sees no later one."""

    def __init__(
        self, authors: Tensor, addressees: Tensor, neighbours: Tensor, *, live: bool = False
    ) -> None:
        self.live = live
        rows = addressees.shape[0]
        authors = pad(authors, (0, 1), value=-2)
        row, node = torch.arange(rows)[:, None], torch.arange(authors.shape[0])[None, :]
        self.authors = authors
        self.ages = -torch.where(node < rows, node + authors.shape[0], node)[0]
        self.follows = ((node < row) | (node >= rows)).float()
        self.earlier = self.follows[:, :rows]
        self.same_author = (authors[:rows, None] == authors[None, :]).float()
        self.own_earlier = self.same_author[:, :rows] * self.earlier
        self.addressee_earlier = (addressees[:, None] == authors[None, :rows]) * self.earlier
        self.own_previous = neighbours[:rows, NEIGHBOURS.index("own_previous")]
        self.own_next = neighbours[:rows, NEIGHBOURS.index("own_next")]


class Structure:
    """The soft reply tree. `replies`, `ancestors` and `same_thread` each have the shape (R, N)."""

    def __init__(self, probabilities: Tensor, candidates: Tensor, relations: Relations) -> None:
        rows, nodes = relations.follows.shape
        probabilities = torch.relu(probabilities - 1e-5)
        links = torch.zeros(rows, nodes).scatter_add(1, candidates, probabilities)
        self._relations = relations
        self.starts = probabilities[:, 0]
        self.replies = links * relations.follows
        among_rows = soft_ancestors(self.replies[:, :rows])
        self.ancestors = torch.cat([among_rows, among_rows @ self.replies[:, rows:]], dim=1)

        # Two messages share a thread as far as they reach the same root. An older message is a
        # root, as is the furthest ancestor in reach. The cosine, unlike the plain product, is 1
        # for a sure reply and its parent even where the root of both is in doubt.
        reached_roots = self.ancestors * pad(self.starts, (0, nodes - rows), value=1.0)
        unreached = torch.relu(1 - reached_roots.sum(1, keepdim=True))
        roots = reached_roots + unreached * self.ancestors / self.ancestors.sum(1, keepdim=True)
        roots = _flushed(roots / roots.norm(dim=1, keepdim=True))
        self.same_thread = torch.cat([roots @ roots.T, roots[:, rows:]], dim=1)

    def pools(self) -> list[Tensor | None]:
        """Each (R, R): a row's parents, replies, ancestors and thread. None where it sees none."""
        rows = self.replies.shape[0]
        parents, thread = self.replies[:, :rows], self.same_thread[:, :rows]
        if self._relations.live:
            return [
                parents,
                None,
                self.ancestors[:, :rows],
                thread * (1 - self._relations.earlier.T),
            ]
        return [parents, parents.T, self.ancestors[:, :rows], thread]

    def descendants(self) -> Tensor:
        """Shape (R, N): how far each node descends from a row. An older message does from none."""
        rows, nodes = self.ancestors.shape
        return pad(self.ancestors[:, :rows].T, (0, nodes - rows))

    def among(self, shortlist: Tensor) -> Tensor:
        """Shape (R, S, S, _TIES): how each two candidates of a row stand to one another."""
        rows, nodes = self.same_thread.shape
        flat = shortlist.clamp(max=rows)[:, :, None] * nodes + shortlist[:, None, :]
        thread, reply, ancestor = (
            _looked_up(pad(matrix, (0, 0, 0, 1)).flatten(), flat)
            for matrix in (self.same_thread, self.replies, self.ancestors)
        )
        authors = _looked_up(self._relations.authors, shortlist)
        age = _looked_up(self._relations.ages, shortlist)
        ties = [
            torch.maximum(thread, thread.mT),
            reply,
            reply.mT,
            ancestor,
            ancestor.mT,
            (authors[:, :, None] == authors[:, None]).float(),
            (age[:, :, None] > age[:, None]).float(),
        ]
        return torch.stack(ties, dim=3)

    def evidence(self, shortlist: Tensor, similarities: list[Tensor]) -> Tensor:
        """Shape (R, S, _EVIDENCE + 2 * len(similarities)): what the threads say of each pair."""
        relations, replies, thread = self._relations, self.replies, self.same_thread
        rows, nodes = replies.shape

        def pick(matrix: Tensor) -> Tensor:
            return matrix.gather(1, shortlist)

        def pick_reverse(matrix: Tensor) -> Tensor:
            return pick(pad(matrix.T, (0, nodes - rows)))

        def of_candidate(values: Tensor) -> Tensor:
            return _looked_up(pad(values, (0, nodes - rows)), shortlist)

        def of_row(matrix: Tensor, row: Tensor) -> Tensor:
            return pick(pad(matrix, (0, 0, 0, 1)).index_select(0, row.clamp(max=rows)))

        def before(matrix: Tensor) -> Tensor:
            return pick(matrix.cumsum(0) - matrix)

        def after(matrix: Tensor) -> Tensor:
            return pick(matrix.sum(0) - matrix.cumsum(0))

        def ahead(evidence: Callable[[], Tensor]) -> Tensor:
            return torch.zeros_like(size) if relations.live else evidence()

        since = thread * relations.follows
        size = before(thread)
        counts = [
            size,  # how long the candidate's thread is
            before(since),  # how far it has moved on from the candidate
            ahead(lambda: after(thread)),
            before(replies),  # the candidate's other replies
            ahead(lambda: after(replies)),
            pick(relations.own_earlier @ replies),  # ... by the target's author
            ahead(lambda: pick(relations.own_earlier.T @ replies)),
            pick(relations.own_earlier @ thread),  # the author's part in the thread
            ahead(lambda: pick(relations.own_earlier.T @ thread)),
            pick(relations.addressee_earlier @ thread),
            # its author answers the target
            ahead(lambda: pick(replies[:, :rows].T @ relations.same_author)),
        ]
        chances = [
            pick(thread),
            of_row(thread, relations.own_previous),
            ahead(lambda: of_row(thread, relations.own_next)),
            of_row(self.ancestors, relations.own_previous),
            ahead(lambda: of_row(self.ancestors, relations.own_next)),
            pick_reverse(replies @ relations.same_author.T),  # it answers the target's author
            of_candidate((replies * relations.same_author).sum(1)),  # it continues its author
            of_candidate(self.starts),
            (shortlist >= rows).float(),  # nothing is known of its thread
        ]
        for matrix in similarities:
            total = pick((matrix * relations.earlier) @ thread)
            counts.append(total)
            chances.append(total / (size + 0.5))
        scaled = torch.log1p(torch.stack(counts, dim=2).clamp(min=0)) / 2
        return torch.cat([scaled, torch.stack(chances, dim=2)], dim=2)


def soft_ancestors(replies: Tensor) -> Tensor:
    """(I - P)^-1 for a strictly lower triangular P, as (I + P)(I + P^2)(I + P^4)...

    Entry (i, j) is the probability that j is i or one of its ancestors.
    """
    total, power = torch.eye(replies.shape[0]) + replies, replies
    for _ in range(_DOUBLINGS):
        # Denormal numbers would slow the products many times over.
        power = _flushed(power @ power)
        total = _flushed(total + total @ power)
    return total


def _flushed(matrix: Tensor) -> Tensor:
    """With tiny values set to 0."""
    return torch.relu(matrix - 1e-9)


def _looked_up(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, in the form that onnxruntime runs fastest."""
    return values.gather(0, indices.flatten()).view_as(indices)


def _with_blank(nodes: Tensor) -> Tensor:
    """With the last node, of zeros, which stands for a message that is absent."""
    return pad(nodes, (0, 0, 0, 1))
