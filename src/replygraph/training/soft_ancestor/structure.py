"""The threads that a soft reply matrix implies. No parameters, and no gradients.

Shapes: R rows (the messages being linked), N nodes (the rows, then older messages, then one
blank), S shortlisted candidates.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from replygraph.features.network_inputs import NEIGHBOURS

_DOUBLINGS = 5  # follows reply chains up to 2**6 - 1 links long
EVIDENCE, TIES = 20, 7  # how many numbers `evidence` and `among` give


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
    return torch.relu(matrix - 1e-9)


def _looked_up(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]`, in the form that onnxruntime runs fastest."""
    return values.gather(0, indices.flatten()).view_as(indices)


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
    """`replies`, `ancestors` and `same_thread`, each of shape (R, N)."""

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

    def among(self, shortlist: Tensor) -> Tensor:
        """Shape (R, S, S, TIES): how each two candidates of a row stand to one another."""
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
            *(reply, reply.mT, ancestor, ancestor.mT),
            (authors[:, :, None] == authors[:, None]).float(),
            (age[:, :, None] > age[:, None]).float(),
        ]
        return torch.stack(ties, dim=3)

    def evidence(self, shortlist: Tensor, likeness: list[Tensor]) -> Tensor:
        """Shape (R, S, EVIDENCE + 2 * len(likeness)): what the threads say of each pair."""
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
        for matrix in likeness:
            total = pick((matrix * relations.earlier) @ thread)
            counts.append(total)
            chances.append(total / (size + 0.5))
        scaled = torch.log1p(torch.stack(counts, dim=2).clamp(min=0)) / 2
        return torch.cat([scaled, torch.stack(chances, dim=2)], dim=2)
