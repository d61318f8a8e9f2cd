"""The threads that a soft reply matrix implies, as evidence for the network's next round.

Shapes are those of `network`. In a stream each operation costs far more than its arithmetic, so
many lookups are made as one.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import embedding, pad

from replygraph.models.soft_ancestor.featurizer import NEIGHBOURS

EVIDENCE, TIES = 20, 7  # how many numbers `Structure.evidence` and `Structure.ties` give

# Reply chains are followed for up to 63 links, and 15 in a stream, whose windows are shorter.
_DOUBLINGS, _LIVE_DOUBLINGS = 5, 3

# Each is a candidate's column in one of the _MATRICES, summed over a group of the target's rows.
_MATRICES = ("thread", "thread_since", "replies", "ancestors")
_COUNTS = (
    ("thread", "earlier"),  # how long the candidate's thread is
    ("thread_since", "earlier"),  # how far it has moved on from the candidate
    ("thread", "later"),
    ("replies", "earlier"),  # the candidate's other replies
    ("replies", "later"),
    ("replies", "own_earlier"),  # ... by the target's author
    ("replies", "own_later"),
    ("thread", "own_earlier"),  # the author's part in the thread
    ("thread", "own_later"),
    ("thread", "addressee_earlier"),
)
_CHANCES = (
    ("thread", "itself"),
    ("thread", "own_previous"),
    ("thread", "own_next"),
    ("ancestors", "own_previous"),
    ("ancestors", "own_next"),
)


class Relations:
    """What holds whatever the links are. A `live` row sees no later one.

    `similarities` are matrices of shape (R, R). `groups` has the shape (R, groups, R): for each
    row, the weights of the other rows in each of the `group_names`.
    """

    def __init__(
        self,
        inputs: dict[str, Tensor],
        shortlist: Tensor,
        similarities: Sequence[Tensor],
        *,
        live: bool = False,
    ) -> None:
        self.live, self.shortlist = live, shortlist
        rows, authors = shortlist.shape[0], pad(inputs["authors"], (0, 1), value=-2)
        row, node = torch.arange(rows)[:, None], torch.arange(authors.shape[0])[None, :]
        self.follows = ((node < row) | (node >= rows)).float()
        self.earlier = earlier = self.follows[:, :rows]
        self.same_author = (authors[:rows, None] == authors[None, :]).float()
        self.itself = (row == row.T).float()
        self.is_older = (shortlist >= rows).float()[..., None]

        def neighbour(name: str) -> Tensor:
            return (inputs["neighbours"][:rows, NEIGHBOURS.index(name), None] == row.T).float()

        own_earlier, nothing = self.same_author[:, :rows] * earlier, 0 * earlier
        self.alike = [f"alike_{number}" for number in range(len(similarities))]
        groups = {
            "itself": self.itself,
            "earlier": earlier,
            "later": nothing if live else earlier.T,
            "own_earlier": own_earlier,
            "own_later": nothing if live else own_earlier.T,
            "addressee_earlier": (inputs["addressees"][:, None] == authors[None, :rows]) * earlier,
            "own_previous": neighbour("own_previous"),
            "own_next": nothing if live else neighbour("own_next"),
            **{name: each * earlier for name, each in zip(self.alike, similarities, strict=True)},
        }
        self.group_names = list(groups)
        self.groups = torch.cat(list(groups.values()), dim=1).view(rows, len(groups), rows)

        # Each two candidates of a row: where `Structure.ties` finds them, and their fixed ties.
        left, right = shortlist[:, :, None], shortlist[:, None, :]
        forward = left.clamp(max=rows) * authors.shape[0] + right
        size = (rows + 1) * authors.shape[0]
        reply, ancestor = forward + size, forward + 2 * size
        places = [torch.minimum(forward, forward.mT), reply, reply.mT, ancestor, ancestor.mT]
        self.tie_places = torch.stack(places, dim=3)
        by = _looked_up(authors, shortlist)
        age = -torch.where(shortlist < rows, shortlist + authors.shape[0], shortlist)
        fixed = [by[:, :, None] == by[:, None], age[:, :, None] > age[:, None]]
        self.fixed_ties = torch.stack(fixed, dim=3).float()


class Structure:
    """The soft reply tree. `replies`, `ancestors` and `same_thread` each have the shape (R, N)."""

    def __init__(self, probabilities: Tensor, candidates: Tensor, relations: Relations) -> None:
        rows, nodes = relations.follows.shape
        probabilities = torch.relu(probabilities - 1e-5)
        links = (0 * relations.follows).scatter_add(1, candidates, probabilities)
        self._relations = relations
        self.starts = probabilities[:, 0]
        self.replies = links * relations.follows
        doublings = _LIVE_DOUBLINGS if relations.live else _DOUBLINGS
        self._among_rows = among_rows = soft_ancestors(self.replies[:, :rows], doublings)
        self.ancestors = torch.cat([among_rows, among_rows @ self.replies[:, rows:]], dim=1)

        # Two messages share a thread as far as they reach the same root. An older message is a
        # root, as is the furthest ancestor in reach. The cosine, unlike the plain product, is 1
        # for a sure reply and its parent even where the root of both is in doubt.
        reached_roots = self.ancestors * pad(self.starts, (0, nodes - rows), value=1.0)
        unreached = torch.relu(1 - reached_roots.sum(1, keepdim=True))
        roots = reached_roots + self.ancestors * (unreached / self.ancestors.sum(1, keepdim=True))
        roots = _flushed(roots / roots.norm(dim=1, keepdim=True))
        self._rows_thread = roots @ roots.T
        self.same_thread = torch.cat([self._rows_thread, roots[:, rows:]], dim=1)

    def pools(self) -> list[Tensor | None]:
        """Each (R, R): a row's parents, replies, ancestors and thread. None where it sees none."""
        relations, parents = self._relations, self.replies[:, : self.replies.shape[0]]
        if relations.live:
            so_far = relations.earlier + relations.itself
            return [parents, None, self._among_rows, self._rows_thread * so_far]
        return [parents, parents.T, self._among_rows, self._rows_thread]

    def descendants(self) -> Tensor:
        """Shape (R, N): how far each node descends from a row. An older message does from none."""
        rows, nodes = self.ancestors.shape
        return pad(self._among_rows.T, (0, nodes - rows))

    def ties(self) -> Tensor:
        """Shape (R, S, S, TIES): how each two candidates of a row stand to one another.

        They may share a thread, either may answer or descend from the other, they may have one
        author, and one is the older.
        """
        blank = torch.zeros(1, self.replies.shape[1])  # the row of every older message
        table = torch.cat([self.same_thread, blank, self.replies, blank, self.ancestors, blank])
        found = _looked_up(table.flatten(), self._relations.tie_places)
        return torch.cat([found, self._relations.fixed_ties], dim=3)

    def evidence(self) -> Tensor:
        """Shape (R, S, EVIDENCE + 2 * similarities): what the threads say of each pair."""
        relations, replies, thread = self._relations, self.replies, self.same_thread
        shortlist, names = relations.shortlist, relations.group_names
        rows, nodes = replies.shape
        matrices = torch.cat([thread, thread * relations.follows, replies, self.ancestors])
        columns = embedding(shortlist, matrices.T).reshape(rows, -1, rows)
        sums = (columns @ relations.groups.mT).view(*shortlist.shape, -1)
        wanted = [*_COUNTS, *(("thread", name) for name in relations.alike), *_CHANCES]
        places = [_MATRICES.index(of) * len(names) + names.index(over) for of, over in wanted]
        chosen = sums @ torch.eye(len(_MATRICES) * len(names))[:, places]
        counts, likeness, chances = chosen.split(
            [len(_COUNTS), len(relations.alike), len(_CHANCES)], dim=2
        )

        # How far each row answers the author of each other one.
        answers = replies @ relations.same_author.T
        answers_target = torch.zeros_like(relations.is_older)
        if not relations.live:
            by_authors = replies[:, :rows].T @ relations.same_author
            answers_target = by_authors.gather(1, shortlist)[..., None]
        older = (0, nodes - rows)
        continues = (answers * relations.itself).sum(1)
        of_nodes = pad(torch.stack([continues, self.starts]), older).T
        counted = torch.cat([counts, answers_target, likeness], dim=2)
        parts = [
            torch.log1p(torch.relu(counted)) / 2,
            chances,
            pad(answers.T, older).gather(1, shortlist)[..., None],  # it answers the target's author
            embedding(shortlist, of_nodes),
            relations.is_older,  # nothing is known of its thread
            likeness / (counts[..., :1] + 0.5),
        ]
        return torch.cat(parts, dim=2)


def soft_ancestors(replies: Tensor, doublings: int = _DOUBLINGS) -> Tensor:
    """(I - P)^-1 for a strictly lower triangular P, as (I + P)(I + P^2)(I + P^4)...

    Entry (i, j) is the probability that j is i or one of its ancestors.
    """
    total, power = torch.eye(replies.shape[0]) + replies, replies
    for _ in range(doublings):
        # Denormal numbers would slow the products many times over.
        power = _flushed(power @ power)
        total = torch.addmm(total, total, power)
    return _flushed(total)


def _flushed(matrix: Tensor) -> Tensor:
    """With tiny values set to 0."""
    return torch.relu(matrix - 1e-9)


def _looked_up(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, in the form that onnxruntime runs fastest."""
    return values.gather(0, indices.flatten()).view_as(indices)
