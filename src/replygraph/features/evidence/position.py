"""Where a candidate stands: among the others, in its paragraph, and from the response."""

import math

from replygraph.features.events import Floats
from replygraph.features.evidence.views import Surroundings, columns
from replygraph.features.passages import Layout, Passage

# Where negatives are the newest turns, a lone far candidate is always the answer. That is a fact
# about how instances are made and not about conversation, so longer distances are not told apart.
_FARTHEST = 5


def position_features(around: Surroundings) -> dict[str, Floats]:
    layout = around.layout
    count = len(layout.candidate_places)
    ours = _in_passage("response", layout, layout.response_passage, layout.response_place)
    lines = layout.candidate_passage.line_of
    held = {lines[at] for place in layout.candidate_places for at in place}
    rows = []
    for index, place in enumerate(layout.candidate_places):
        theirs = _in_passage("candidate", layout, layout.candidate_passage, place)
        gap = ours["response_depth"] - theirs["candidate_depth"]
        aligned = bool(place and layout.response_place) and not layout.is_dialogue
        rows.append(
            {
                "newest": index == count - 1,
                "second_newest": index == count - 2,
                "recency": 1 / (count - index),
                "is_dialogue": layout.is_dialogue,
                "depth_gap": gap * aligned,
                "depth_distance": abs(gap) * aligned,
                **ours,
                **theirs,
                **_in_dialogue(layout, place, held),
            }
        )
    return columns(rows)


def _in_passage(prefix: str, layout: Layout, passage: Passage, place: range) -> dict[str, float]:
    first, last = (passage.line_of[place.start], passage.line_of[place[-1]]) if place else (0, 0)
    is_post = not layout.is_dialogue  # in a dialogue, depth would give the distance away
    features = {
        "found": 1,
        "depth": is_post * place.start / max(len(passage.sentences), 1),
        "first_line": is_post and first == 0,
        "last_line": is_post and last == passage.line_count - 1,
        "opens_line": place.start == passage.line(first).start,
        "ends_line": place.stop == passage.line(last).stop,
        "lead": math.log1p(max(place.start - passage.line(first).start, 0)),
        "tail": math.log1p(max(passage.line(last).stop - place.stop, 0)),
    }
    return {f"{prefix}_{name}": value if place else 0 for name, value in features.items()}


def _in_dialogue(layout: Layout, place: range, held: set[int]) -> dict[str, float]:
    """`held` are the candidates' lines. The rest are mostly the responder's own turns."""
    known = bool(place) and layout.is_dialogue
    lines = layout.candidate_passage.line_of
    own, response = (lines[place[-1]], lines[layout.response_place.start]) if known else (0, 0)
    between = range(own + 1, response)
    others = sum(line not in held for line in between[-_FARTHEST:])
    features = {
        **{f"lines_between_{n}": len(between) == n for n in range(_FARTHEST - 1)},
        "nearness": 1 / min(len(between) + 1, _FARTHEST),
        "nothing_but_candidates_between": others == 0,
        "one_other_between": others == 1,
        "other_follows": 0 < len(between) < _FARTHEST and own + 1 not in held,
        "other_precedes_response": response - 1 not in held,
    }
    return {name: value if known else 0 for name, value in features.items()}
