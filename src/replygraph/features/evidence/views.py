"""The stretches of text around a response and its candidates that are compared."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from replygraph.features.events import Floats
from replygraph.features.lexicon import tidy
from replygraph.features.passages import Passage, lay_out
from replygraph.instances import Instance

_NEAR = 3  # sentences
_MOST_RIVALS = 30  # lines, either side of the response
_TINY = 1e-9

View = Sequence[str]

# Which view of the response is compared with which of a candidate.
PAIRS = (
    ("text", "text"),
    ("text", "lead"),
    ("text", "tail"),
    ("text", "with_lead"),
    ("text", "line_before"),
    ("text", "line_after"),
    ("tail", "text"),
    ("tail", "with_lead"),
    ("with_tail", "text"),
    ("with_tail", "lead"),
    ("with_tail", "with_lead"),
    ("with_tail", "tail"),
    ("with_tail", "line_before"),
    ("with_tail", "line_after"),
    ("line_before", "text"),
    ("line_before", "with_lead"),
    ("line_after", "text"),
    ("line_after", "with_lead"),
)


class Surroundings:
    """`lead` and `tail` are the sentences before and after a text, on its own line."""

    def __init__(self, instance: Instance) -> None:
        self.layout = layout = lay_out(instance)
        self.response = _views(instance.response, layout.response_passage, layout.response_place)
        self.candidates = [
            _views(text, layout.candidate_passage, place)
            for text, place in zip(instance.candidates, layout.candidate_places, strict=True)
        ]
        if layout.is_dialogue:  # the line next to one may be the other, which it would echo
            ours = layout.response_place
            for views, place in zip(self.candidates, layout.candidate_places, strict=True):
                if place and _lines_apart(layout.response_passage, place, ours) == 1:
                    views["line_after"] = ()

    def texts(self) -> list[str]:
        views = (view for own in (self.response, *self.candidates) for view in own.values())
        return list(dict.fromkeys(text for view in views for text in view))

    def rivals(self) -> list[View]:
        """The other lines of a post, which may be the ones that answer a candidate."""
        passage, place = self.layout.response_passage, self.layout.response_place
        if not place or self.layout.is_dialogue:
            return []
        own = passage.line_of[place.start]
        lines = (passage.line(n) for n in range(own - _MOST_RIVALS, own + _MOST_RIVALS) if n != own)
        return [[passage.sentences[at] for at in line[: _NEAR + 1]] for line in lines if line]


class Space:
    """Texts as vectors. A view's vector is the sum of its sentences', at unit length."""

    def __init__(self, texts: Sequence[str], vectors: Floats) -> None:
        self._rows = {text: row for row, text in enumerate(texts)}
        self._vectors = vectors

    def cosines(self, ours: Sequence[View], theirs: Sequence[View]) -> Floats:
        return self._of(ours) @ self._of(theirs).T

    def compare(self, around: Surroundings, prefix: str) -> dict[str, Floats]:
        """The cosine of each of PAIRS, for each candidate."""
        names = list(around.response)
        theirs = [views[name] for views in around.candidates for name in names]
        table = self.cosines(list(around.response.values()), theirs)
        table = table.reshape(len(names), -1, len(names))
        return {
            f"{prefix}:{ours}:{other}": table[names.index(ours), :, names.index(other)]
            for ours, other in PAIRS
        }

    def _of(self, views: Sequence[View]) -> Floats:
        rows = np.array([self._rows[text] for view in views for text in view], np.int64)
        entries = np.ones(len(rows), np.float32), rows, np.cumsum([0, *map(len, views)])
        sums = csr_array(entries, shape=(len(views), len(self._rows))) @ self._vectors
        return np.asarray(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + _TINY))


def columns(rows: Iterable[Mapping[str, float]]) -> dict[str, Floats]:
    """From the features of each candidate to the candidates' values of each feature."""
    listed = list(rows)
    table = np.array([list(row.values()) for row in listed], np.float32)
    return dict(zip(listed[0], table.T, strict=True))


def _lines_apart(passage: Passage, earlier: range, later: range) -> int:
    return passage.line_of[later.start] - passage.line_of[earlier[-1]]


def _views(text: str, passage: Passage, place: range) -> dict[str, View]:
    near = dict.fromkeys(("lead", "tail", "line_before", "line_after"), range(0))
    if place:
        first, last = passage.line_of[place.start], passage.line_of[place[-1]]
        near = {
            "lead": range(passage.line(first).start, place.start)[1 - _NEAR :],
            "tail": range(place.stop, passage.line(last).stop)[:_NEAR],
            "line_before": passage.line(first - 1)[1 - _NEAR :],
            "line_after": passage.line(last + 1)[: _NEAR - 1],
        }
    views: dict[str, View] = {
        name: [passage.sentences[at] for at in stretch] for name, stretch in near.items()
    }
    own = [tidy(text)]
    return {
        "text": own,
        "with_lead": [*views["lead"], *own],
        "with_tail": [*own, *views["tail"]],
        **views,
    }
