"""Putting the model into words: what its topics and roles are, and why a candidate scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from replygraph.arrays import Floats
from replygraph.instances import Instance
from replygraph.models.ranking import Reasons
from replygraph.models.topic_discourse.extras import MEANING, OVERLAP, POSITION, WORDING
from replygraph.models.topic_discourse.features import Bags
from replygraph.text.segment import is_syllable, tidy

# How much a word's probability counts beside its lift. Roles live in the commonest words.
_TOPIC_POWER, _ROLE_POWER = 0.4, 1.0
_QUESTION_MARKS = ("?", "\u061f")
_QUESTION_LIFT = 1.5  # a role of questions has this many times the usual share of those

_LISTED_WORDS = 4
_LEAST_PART = 0.2  # of the largest part of any score; a smaller one is not named
_LEAST_OVERLAP = 0.1  # a cosine
_QUESTION_AND_ANSWER = "a question followed by an answer"


class WordDistributions:
    """The words of each topic and role, from log probabilities of shapes (K or D, words)."""

    def __init__(self, bags: Bags, topics: Floats, roles: Floats) -> None:
        self.lexicon, self._topics, self._roles = bags.lexicon, topics, roles
        self._is_topic_word = bags.topic_words
        listable = bags.topic_words & np.array([word[0].isalnum() for word in bags.lexicon.words])
        relevance = np.where(listable, _relevance(topics, _TOPIC_POWER), -np.inf)
        self._topic_order = np.argsort(-relevance, kind="stable")[:, : max(listable.sum(), 1)]
        self._role_order = np.argsort(-_relevance(roles, _ROLE_POWER), kind="stable")
        self.topic_count, self.role_count = len(topics), len(roles)

    def topic_words(self, topic: int, count: int) -> list[str]:
        return [self.lexicon.words[word] for word in self._topic_order[topic, :count]]

    def role_words(self, role: int, count: int) -> list[str]:
        return [self.lexicon.words[word] for word in self._role_order[role, :count]]

    def asks(self, role: int) -> bool:
        """Is this a role of questions: does it have far more question marks than the others?"""
        marks = [self.lexicon.ids[mark] for mark in _QUESTION_MARKS if mark in self.lexicon.ids]
        shares = np.exp(self._roles[:, marks]).sum(axis=1)
        return bool(shares[role] > _QUESTION_LIFT * shares.mean())

    def topic_of(self, words: Sequence[str], theta: Floats) -> int | None:
        """The topic that accounts for most of a text's topic words. None if too few are known."""
        known = [self.lexicon.ids[word] for word in words if word in self.lexicon.ids]
        own = [word for word in known if self._is_topic_word[word]]
        if not own or 2 * len(known) < len(words):
            return None
        shares = softmax(np.log(theta + 1e-30)[:, None] + self._topics[:, own], axis=0)
        return int((shares @ self.lexicon.idf[own]).argmax())

    def leanings(self, words: Sequence[str], theta: Floats, role: int) -> list[float | None]:
        """Figure 7: from -1, where p(w | d) is all, to 1, where p(w | z) is. None if unknown."""
        leaning = np.tanh((log_softmax(theta @ self._topics) - self._roles[role]) / 2)
        ids = self.lexicon.ids
        return [float(leaning[ids[word]]) if word in ids else None for word in words]

    def shared_words(self, ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
        """The words that two texts share, the rarest first, without function words."""
        ids = self.lexicon.ids
        shared = []
        for word in dict.fromkeys(ours):
            is_content = self._is_topic_word[ids[word]] if word in ids else not is_syllable(word)
            if is_content and word[0].isalnum() and word in theirs:
                shared.append(word)
        return sorted(shared, key=self.lexicon.rarity, reverse=True)


def give_reasons(
    instance: Instance,
    words: WordDistributions,
    *,
    theta: Floats,
    d: Floats,
    parts: Mapping[str, Floats],
    features: Mapping[str, Floats],
) -> Reasons:
    """A reason for each candidate's score.

    `theta` and `d` have a row for the response and then one for each candidate. `parts` has what
    "topic", "roles" and each extra add to the candidates' scores, and `features` their features.
    """
    parts = {name: values - values.mean() for name, values in parts.items()}
    least = _LEAST_PART * max(float(np.abs(values).max()) for values in parts.values())
    ours = words.lexicon.split(instance.response)
    reasons = []
    for index, candidate in enumerate(instance.candidates):
        theirs = words.lexicon.split(candidate)
        own_parts = {name: round(float(each[index]), 4) + 0.0 for name, each in parts.items()}
        facts = {
            "response_topic": words.topic_of(ours, theta[0]),
            "candidate_topic": words.topic_of(theirs, theta[1 + index]),
            "response_role": int(d[0].argmax()),
            "candidate_role": int(d[1 + index].argmax()),
            "shared_words": words.shared_words(ours, theirs)[:_LISTED_WORDS],
            "parts": own_parts,
        }
        phrases = _phrases(facts, words)
        if "?" in tidy(candidate) and "?" not in tidy(instance.response):
            phrases[WORDING] = _QUESTION_AND_ANSWER
        if OVERLAP in parts and OVERLAP not in phrases:
            phrases[OVERLAP] = _overlap_phrase(features, index)
        reasons.append({"summary": _summary(own_parts, phrases, least), **facts})
    return reasons


def _phrases(facts: Mapping[str, Any], words: WordDistributions) -> dict[str, str | None]:
    """What to say of each part of a score, should it speak for the candidate."""
    phrases: dict[str, str | None] = {
        "topic": "related topics",
        POSITION: "its position",
        MEANING: "close in meaning",
        WORDING: "its wording",
    }
    topic = facts["candidate_topic"]
    if topic is not None and topic == facts["response_topic"]:
        listed = " ".join(words.topic_words(topic, _LISTED_WORDS))
        phrases["topic"] = f"shared topic {topic} ({listed})"
    if facts["shared_words"]:
        phrases[OVERLAP] = f"shared words: {', '.join(facts['shared_words'])}"
        if OVERLAP not in facts["parts"]:  # such a model sees shared words only through topics
            phrases["topic"] = f"{phrases['topic']}, {phrases[OVERLAP]}"
    before, after = facts["candidate_role"], facts["response_role"]
    if words.asks(before) and not words.asks(after):
        phrases["roles"] = phrases[WORDING] = _QUESTION_AND_ANSWER
    else:
        phrases["roles"] = " followed by ".join(
            f"role {role} ({' '.join(words.role_words(role, _LISTED_WORDS))})"
            for role in (before, after)
        )
    return phrases


def _overlap_phrase(features: Mapping[str, Floats], index: int) -> str | None:
    """For a candidate that shares no content word with the response itself."""
    if features["overlap/spellings:text:text"][index] > _LEAST_OVERLAP:
        return "similar words"
    nearby = [each[index] for name, each in features.items() if name.startswith("overlap/stems:")]
    return "words shared with the text nearby" if max(nearby) > _LEAST_OVERLAP else None


def _summary(parts: Mapping[str, float], phrases: Mapping[str, str | None], least: float) -> str:
    """What speaks for the candidate, the weightiest first."""
    named = sorted((name for name in parts if parts[name] > least), key=lambda name: -parts[name])
    said = dict.fromkeys(filter(None, map(phrases.get, named)))
    return "; ".join(said) or "nothing sets it above the others"


def _relevance(log_probabilities: Floats, power: float) -> Floats:
    """How telling each word is of each row: its lift over the other rows, if it is likely too."""
    usual = np.log(np.exp(log_probabilities).mean(axis=0) + 1e-30)
    return np.asarray(np.exp(power * log_probabilities) * (log_probabilities - usual))
