"""Why a candidate has its score."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from replygraph.arrays import Floats
from replygraph.instances import Instance
from replygraph.models.topic_discourse.extras import WORDING, Evidence
from replygraph.text.segment import is_syllable, tidy
from replygraph.text.tokenize import PADDING

if TYPE_CHECKING:
    from replygraph.models.topic_discourse.inference import Latent, TopicDiscourseModel


_WORDS = 4
_TELLING = 0.2  # of the largest part; a smaller one is not named
_SOME_OVERLAP = 0.1  # a cosine
_ANSWERS = "a question followed by an answer"
_EXTRAS = {
    "position": "its position",
    "meaning": "close in meaning",
    "wording": "its wording",
}


def explain(model: TopicDiscourseModel, instance: Instance) -> tuple[Floats, list[dict[str, Any]]]:
    """The scores, and a reason for each."""
    latent, evidence = model.describe(instance.in_context()), model.evidence(instance)
    matched = model.match(latent, evidence)
    parts = {"topic": matched.topic_scores, "roles": matched.role_scores}
    for extra in model.spec.extras.extras if evidence else ():
        parts[extra] = (
            matched.scores - model.match(latent, _levelled(model, evidence, extra)).scores
        )
    parts = {name: values - values.mean() for name, values in parts.items()}
    least = _TELLING * max(float(np.abs(values).max()) for values in parts.values())
    reasons = []
    for index in range(len(instance.candidates)):
        reason = _facts(model, instance, latent, index)
        reason["parts"] = {name: round(float(own[index]), 4) + 0.0 for name, own in parts.items()}
        phrases = _phrases(model, reason)
        if "?" in tidy(instance.candidates[index]) and "?" not in tidy(instance.response):
            phrases[WORDING] = _ANSWERS
        if evidence and "overlap" in parts and "overlap" not in phrases:
            phrases["overlap"] = _overlap_phrase(model, evidence.features[1 + index])
        reasons.append({"summary": _summary(reason["parts"], phrases, least), **reason})
    return matched.scores, reasons


def _levelled(model: TopicDiscourseModel, evidence: Any, extra: str) -> Evidence:
    """As if the candidates were all alike in one extra."""
    features, columns = evidence.features.copy(), model.spec.extras.columns(extra)
    features[1:, columns] = features[1:, columns].mean(axis=0)
    words = np.full_like(evidence.words, PADDING) if extra == WORDING else evidence.words
    return Evidence(features, words)


def _facts(
    model: TopicDiscourseModel, instance: Instance, latent: Latent, index: int
) -> dict[str, Any]:
    lexicon = model.lexicon
    ours, theirs = (lexicon.split(text) for text in (instance.response, instance.candidates[index]))
    return {
        "response_topic": model.word_lists.topic_of(ours, latent.theta[0]),
        "candidate_topic": model.word_lists.topic_of(theirs, latent.theta[1 + index]),
        "response_role": int(latent.d[0].argmax()),
        "candidate_role": int(latent.d[1 + index].argmax()),
        "shared_words": _shared_words(model, ours, theirs),
    }


def _shared_words(model: TopicDiscourseModel, ours: list[str], theirs: list[str]) -> list[str]:
    """The rarest first, and no function word."""
    ids = model.lexicon.ids
    shared = (word for word in dict.fromkeys(ours) if word in theirs and word[0].isalnum())
    telling = [
        w for w in shared if (model.bags.topic_words[ids[w]] if w in ids else not is_syllable(w))
    ]
    return sorted(telling, key=model.lexicon.rarity, reverse=True)[:_WORDS]


def _overlap_phrase(model: TopicDiscourseModel, features: Floats) -> str | None:
    """For a candidate that shares no telling word with the response itself."""
    named = dict(zip(model.spec.extras.features, features, strict=True))
    if named["overlap/spellings:text:text"] > _SOME_OVERLAP:
        return "similar words"
    nearby = (value for name, value in named.items() if name.startswith("overlap/stems:"))
    return "words shared with the text nearby" if max(nearby) > _SOME_OVERLAP else None


def _phrases(model: TopicDiscourseModel, reason: dict[str, Any]) -> dict[str, str | None]:
    """What to say of each part, where it speaks for the candidate."""
    lists, topic = model.word_lists, reason["candidate_topic"]
    phrases: dict[str, str | None] = {**_EXTRAS, "topic": "related topics"}
    if topic is not None and topic == reason["response_topic"]:
        phrases["topic"] = f"shared topic {topic} ({' '.join(lists.of_topic(topic, _WORDS))})"
    if shared := ", ".join(reason["shared_words"]):
        phrases["overlap"] = f"shared words: {shared}"
        if "overlap" not in reason["parts"]:
            phrases["topic"] = f"{phrases['topic']}, {phrases['overlap']}"
    before, after = reason["candidate_role"], reason["response_role"]
    roles = (f"role {role} ({' '.join(lists.of_role(role, _WORDS))})" for role in (before, after))
    phrases["roles"] = " followed by ".join(roles)
    if lists.asks(before) and not lists.asks(after):
        phrases["roles"] = phrases[WORDING] = _ANSWERS
    return phrases


def _summary(parts: dict[str, float], phrases: dict[str, str | None], least: float) -> str:
    """What speaks for the candidate, the weightiest first."""
    named = sorted((name for name in parts if parts[name] > least), key=lambda name: -parts[name])
    said = dict.fromkeys(phrase for name in named if (phrase := phrases.get(name)))
    return "; ".join(said) or "nothing sets it above the others"
