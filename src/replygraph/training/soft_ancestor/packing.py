"""Several short examples as one, since a pass of the network costs much even for a few rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from replygraph.features.events import NEVER
from replygraph.training.soft_ancestor.stretch import Example

_OF_NODES = ("message_features", "words", "neighbours", "authors", "meaning", "tokens")


def packed(examples: Sequence[Example]) -> Example:
    """The rows of all come first, then their older messages. No example sees another."""
    if len(examples) == 1:
        return examples[0]
    is_older = [np.arange(len(e.inputs["authors"])) >= len(e.gold_parents) for e in examples]
    order = np.argsort(np.concatenate(is_older), kind="stable")
    places = np.split(np.argsort(order), np.cumsum([len(each) for each in is_older])[:-1])
    parts, first_author = [], 0
    for example, own in zip(examples, places, strict=True):
        part, place = dict(example.inputs), np.append(own, len(order))
        part.update({name: place[part[name]] for name in ("neighbours", "candidates")})
        for name in ("authors", "addressees"):
            part[name] = np.where(part[name] == NEVER, NEVER, part[name] + first_author)
        first_author = max(part["authors"].max(), part["addressees"].max()) + 1
        parts.append(part)
    inputs = {"word_overlap": block_diag(*(part.pop("word_overlap") for part in parts))}
    for name in parts[0]:
        joined = np.concatenate([part[name] for part in parts])
        inputs[name] = joined[order] if name in _OF_NODES else joined
    return Example(
        inputs,
        np.concatenate([example.gold_parents for example in examples]),
        np.concatenate([example.gold_thread for example in examples]),
        np.concatenate([example.visibility for example in examples]),
    )
