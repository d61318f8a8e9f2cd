"""Cutting a tree along its branches, and a text between its sentences, to fit a size."""

import re
from collections.abc import Iterator, Sequence

# A branch with this share of all that lies below its parent is the conversation going on.
_MAIN_LINE = 0.75
_BOUNDARIES = [
    re.compile(rf".*(?:{pattern})", re.DOTALL)
    for pattern in (r"\n\r?\n", r"\n", r"[.!?\u061f\u0964]\s|[\u3002\uff01\uff1f]", r"\s")
]


def split_text(text: str, size: int) -> Iterator[str]:
    """Pieces that join up to the text again. All but the last are over half the size."""
    start = 0
    while len(text) - start > size:
        ends = (each.match(text, start + size // 2, start + size) for each in _BOUNDARIES)
        end = next((found.end() for found in ends if found), start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def cut_tree(parents: Sequence[int | None], weights: Sequence[int], size: int) -> list[list[int]]:
    """Parts of at most `size`, each connected or made of sibling branches, all in order.

    Parents come before their children, and no node alone is too heavy. Parts fill from the
    root down, so that the cuts stay where they are when the tree grows at its end.
    """
    tree = _Tree(parents, weights)
    parts: list[list[int]] = []
    stack: list[tuple[int | None, _Part]] = [(None, _Part(size, parts))]
    while stack:
        node, part = stack.pop()
        whole, divided = tree.branches_below(node, size)
        for branch in whole:
            part = part.add(tree.nodes_of(branch), tree.totals[branch])
        for branch in divided:
            stack.append((branch, part.add([branch], weights[branch])))
            part = _Part(size, parts)  # two long branches would crowd each other
    return sorted(map(sorted, parts))


class _Part:
    """A part being filled. It joins `parts` with its first node."""

    def __init__(self, size: int, parts: list[list[int]]) -> None:
        self._size, self._parts, self._room = size, parts, size
        self._nodes: list[int] = []

    def add(self, nodes: Sequence[int], weight: int) -> "_Part":
        """Gives the part that took them: this one, or a new one if this is too full."""
        part = self if weight <= self._room else _Part(self._size, self._parts)
        if not part._nodes:
            self._parts.append(part._nodes)
        part._nodes += nodes
        part._room -= weight
        return part


class _Tree:
    def __init__(self, parents: Sequence[int | None], weights: Sequence[int]) -> None:
        self._children: dict[int | None, list[int]] = {}
        for node, parent in enumerate(parents):
            self._children.setdefault(parent, []).append(node)
        self.totals = list(weights)
        for node in reversed(range(len(parents))):
            if (parent := parents[node]) is not None:
                self.totals[parent] += self.totals[node]

    def branches_below(self, node: int | None, size: int) -> tuple[list[int], list[int]]:
        """Those to keep whole, and those to take node by node: the main line and the too heavy."""
        children = self._children.get(node, [])
        most = min(size, _MAIN_LINE * sum(self.totals[child] for child in children))
        return (
            [child for child in children if self.totals[child] <= most],
            [child for child in children if self.totals[child] > most],
        )

    def nodes_of(self, branch: int) -> list[int]:
        nodes = [branch]
        for node in nodes:  # which grows meanwhile
            nodes.extend(self._children.get(node, ()))
        return nodes
