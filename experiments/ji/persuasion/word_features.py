"""The baseline: a logistic regression on features of the kinds that Tan et al. 2016 use."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.linear_model import LogisticRegression

from replygraph.models.topic_discourse.features import passage
from replygraph.text.segment import find_words
from replygraph.text.tokenize import URL_WORD

from .data import Pair

_STRENGTHS = (0.001, 0.01, 0.1, 1.0)
_COUNTED = (
    {"the"},
    {"a", "an"},
    {"i", "me", "my", "i'm"},
    {"we", "us", "our"},
    {"you", "your", "you're"},
    {"may", "might", "could", "perhaps", "probably", "seems"},
    {"example", "instance"},
    {"?"},
    {'"'},
    {"*"},
    {URL_WORD},
)


@cache
def features(post: str, argument: str) -> np.ndarray:
    """The argument's length and style, and its interplay with the post's words."""
    theirs, ours = ([span.word for span in find_words(text, ())] for text in (post, argument))
    parts = passage(argument)
    values = [*np.log1p([len(ours), len(parts.sentences), parts.line_count])]
    values.append(len(set(ours)) / (len(ours) + 1))
    values += [np.log1p(sum(word in group for word in ours)) for group in _COUNTED]
    everything = {*ours, *theirs}
    for kept in (ENGLISH_STOP_WORDS, everything - ENGLISH_STOP_WORDS, everything):
        own, other = set(ours) & kept, set(theirs) & kept
        common = len(own & other)
        values += [
            np.log1p(common),
            *(common / max(len(of), 1) for of in (own, other, own | other)),
        ]
    return np.array(values, np.float32)


def differences(pairs: Sequence[Pair]) -> np.ndarray:
    return np.array([features(p.post, p.winner) - features(p.post, p.loser) for p in pairs])


def word_feature_margins(train: list[Pair], dev: list[Pair], test: list[Pair]) -> np.ndarray:
    seen = differences(train)
    spread = np.sqrt((seen**2).mean(axis=0)) + 1e-6
    inputs, labels = np.vstack([seen, -seen]) / spread, np.repeat([1, 0], len(seen))
    models = [LogisticRegression(C=c, fit_intercept=False).fit(inputs, labels) for c in _STRENGTHS]
    best = max(models, key=lambda m: m.predict_log_proba(differences(dev) / spread)[:, 1].mean())
    return np.asarray(best.decision_function(differences(test) / spread))
