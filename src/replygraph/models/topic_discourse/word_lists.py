"""Reading the word distributions: each topic's and role's words, and which way a word leans."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax, softmax

from replygraph.features.bags import Bags
from replygraph.features.events import Floats

# How much a word's probability counts beside its lift. Roles live in the commonest words.
_TOPIC_POWER, _ROLE_POWER = 0.4, 1.0
_QUESTION_MARKS = ("?", "\u061f")
_QUESTION_LIFT = 1.5


class WordLists:
    def __init__(self, bags: Bags, topics: Floats, roles: Floats) -> None:
        """Log probabilities, of shapes (K, words) and (D, words)."""
        self._lexicon, self._topics, self._roles = bags.lexicon, topics, roles
        self._is_topic_word = bags.topic_words
        spoken = np.array([word[0].isalnum() for word in bags.lexicon.words])
        relevance = np.where(bags.topic_words & spoken, _relevance(topics, _TOPIC_POWER), -np.inf)
        self._topic_order = np.argsort(-relevance, kind="stable")[
            :, : max(np.isfinite(relevance[0]).sum(), 1)
        ]
        self._role_order = np.argsort(-_relevance(roles, _ROLE_POWER), kind="stable")
        self.topics, self.roles = len(topics), len(roles)

    def of_topic(self, topic: int, count: int) -> list[str]:
        return [self._lexicon.words[word] for word in self._topic_order[topic, :count]]

    def of_role(self, role: int, count: int) -> list[str]:
        return [self._lexicon.words[word] for word in self._role_order[role, :count]]

    def asks(self, role: int) -> bool:
        """Is this a role of questions: does it have far more question marks than the others?"""
        marks = [self._lexicon.ids[mark] for mark in _QUESTION_MARKS if mark in self._lexicon.ids]
        shares = np.exp(self._roles[:, marks]).sum(axis=1)
        return bool(shares[role] > _QUESTION_LIFT * shares.mean())

    def topic_of(self, words: Sequence[str], theta: Floats) -> int | None:
        """The one that accounts for most of a text's topic words. None if too few are known."""
        known = [self._lexicon.ids[word] for word in words if word in self._lexicon.ids]
        own = [word for word in known if self._is_topic_word[word]]
        if not own or 2 * len(known) < len(words):
            return None
        shares = softmax(np.log(theta + 1e-30)[:, None] + self._topics[:, own], axis=0)
        return int((shares @ self._lexicon.idf[own]).argmax())

    def leanings(self, words: Sequence[str], theta: Floats, role: int) -> list[float | None]:
        """Figure 7: from -1, where p(w | d) is all, to 1, where p(w | z) is. None if unknown."""
        leaning = np.tanh((log_softmax(theta @ self._topics) - self._roles[role]) / 2)
        ids = self._lexicon.ids
        return [float(leaning[ids[word]]) if word in ids else None for word in words]


def _relevance(log_probabilities: Floats, power: float) -> Floats:
    usual = np.log(np.exp(log_probabilities).mean(axis=0) + 1e-30)
    return np.asarray(np.exp(power * log_probabilities) * (log_probabilities - usual))
