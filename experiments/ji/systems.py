"""The two data sets, and the systems of the paper's Table 2 that are not its own model."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from torch.nn import functional

from replygraph.arrays import NEVER, Floats
from replygraph.instances import Instance

from ..systems.choices import Choices
from ..systems.losses import hinge, softmax
from ..systems.parts import embed, mean
from ..systems.system import System
from ..systems.words import Words
from .networks import RPN, CoAttention, MaLSTM, MatchAE, MatchDVAE, MatchRNN, MatchVAE

Ranker = Callable[[Instance], Floats]  # a score for each candidate

_ALL_WORDS = 1000  # more than any utterance has
_LDA_PASSES, _COMMON_WORDS = 2, 100
_TOPIC_PRIOR = 0.2  # with the usual 1 / K, a short text has no share at all of most topics


class DataSet(NamedTuple):
    """`topics` and `roles` are the paper's K and D. `limit` is the words read of an utterance."""

    folder: str
    recipe: str
    position_rule: str
    title: str
    topics: int
    roles: int
    limit: int
    english: bool


CMV = DataSet("cmv", "cmv", "first", "ChangeMyView", 50, 5, 45, english=True)
CHINESE = DataSet("chinese", "dialogues", "previous", "Chinese consultations", 10, 3, 24, False)
SETS = (CMV, CHINESE)


def match_dvae(data: DataSet, **changes: int) -> System:
    return _system(MatchDVAE, data, **{"topics": data.topics, "roles": data.roles, **changes})


def neural(data: DataSet) -> dict[str, System]:
    """The trained rows of Table 2, by title."""
    return {
        "MaLSTM": _system(MaLSTM, data),
        "CoAttention": _system(CoAttention, data),
        "RPN": _system(RPN, data, loss=softmax),
        "Match_RNN": _system(MatchRNN, data),
        "Match_AE": _system(MatchAE, data),
        "Match_VAE": _system(MatchVAE, data),
        "Match_DVAE": match_dvae(data),
    }


def chance(instance: Instance) -> Floats:
    """All candidates tie, for which the scores are their expected values."""
    return np.zeros(len(instance.candidates), np.float32)


def embedding_sim(words: Words) -> Ranker:
    """The cosine of the mean word vectors."""

    def rank(instance: Instance) -> Floats:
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

    def rank(instance: Instance) -> Floats:
        shares = lda.transform(bags.transform([instance.response, *instance.candidates]))
        return np.asarray(np.log(shares[1:]) @ shares[0])

    return rank


def choices_of(instances: Sequence[Instance]) -> Choices:
    """Answered instances as the comparison systems read them, without their contexts."""
    texts = list(dict.fromkeys(text for each in instances for text, _ in each.in_context()))
    index = {text: number for number, text in enumerate(texts)}
    shape = (len(instances), max(len(each.candidates) for each in instances))
    candidates, gold = np.full(shape, NEVER), np.zeros(shape, bool)
    for item, each in enumerate(instances):
        assert each.answer is not None
        first = shape[1] - len(each.candidates)
        candidates[item, first:] = [index[text] for text in each.candidates]
        gold[item, first + each.answer] = True
    responses = np.array([index[each.response] for each in instances])
    return Choices(texts, responses, candidates, gold, np.zeros((*shape, 0), np.float16))


def distinct_lines(instances: Sequence[Instance]) -> list[str]:
    """All the text, once: the lines of the contexts, and the utterances that those lack."""
    lines: dict[str, None] = {}
    for each in instances:
        for text, context in each.in_context():
            lines |= dict.fromkeys(context.split("\n"))
            if text not in context:
                lines[text] = None
    return [line for line in lines if line.strip()]


def _system(network: type, data: DataSet, loss: Any = hinge, **settings: Any) -> System:
    settings = {"limit": data.limit, **settings}
    return System(network=network, settings=settings, loss=loss, epochs=12, learning_rate=3e-3)
