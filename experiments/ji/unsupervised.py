"""The systems that see no answers. Each gives a score for each candidate of each instance."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from torch.nn import functional

from replygraph.instances import Instance

from ..systems.parts import embed, mean
from ..systems.words import Words

Ranker = Callable[[Instance], np.ndarray]

_ALL_WORDS = 1000
_LDA_PASSES, _COMMON_WORDS = 2, 100
_TOPIC_PRIOR = 0.2  # with the usual 1 / K, a short text has no share at all of most topics


def chance(instance: Instance) -> np.ndarray:
    """All candidates tie, for which the scores are their expected values."""
    return np.zeros(len(instance.candidates))


def embedding_sim(words: Words) -> Ranker:
    """The cosine of the mean word vectors."""

    def rank(instance: Instance) -> np.ndarray:
        means = mean(*embed(words, [instance.response, *instance.candidates], _ALL_WORDS))
        return functional.cosine_similarity(means[:1], means[1:]).numpy()

    return rank


def lda_disc(words: Words, documents: Sequence[str], topics: int) -> Ranker:
    """Du et al. 2017: the lower the cross entropy of two topic distributions, the better."""
    known = words.lexicon.words
    subjects = known[min(_COMMON_WORDS, len(known) // 4) :]
    bags = CountVectorizer(analyzer=words.lexicon.split, vocabulary=subjects)
    lda = LatentDirichletAllocation(
        topics,
        doc_topic_prior=_TOPIC_PRIOR,
        learning_method="online",
        batch_size=256,
        max_iter=_LDA_PASSES,
        random_state=0,
    ).fit(bags.transform(documents))

    def rank(instance: Instance) -> np.ndarray:
        shares = lda.transform(bags.transform([instance.response, *instance.candidates]))
        return np.log(shares[1:]) @ shares[0]

    return rank
