"""Why a candidate has its score."""

from typing import Any

import numpy as np

from replygraph.features.events import Floats
from replygraph.features.evidence.extras import WORDING, Evidence
from replygraph.features.words import PADDING
from replygraph.instances import Instance
from replygraph.models.topic_discourse.model import Latent, TopicDiscourseModel

_WORDS = 4
_TELLING = 0.2  # of the largest part; a smaller one is not named
_EXTRAS = {
    "position": "its position",
    "overlap": "shared words",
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
        reasons.append({"summary": _summary(model, reason, least), **reason})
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
    shared = [word for word in dict.fromkeys(ours) if word in theirs and word[0].isalnum()]
    telling = [w for w in shared if w not in lexicon.ids or model.bags.topic_words[lexicon.ids[w]]]
    return {
        "response_topic": model.word_lists.topic_of(ours, latent.theta[0]),
        "candidate_topic": model.word_lists.topic_of(theirs, latent.theta[1 + index]),
        "response_role": int(latent.d[0].argmax()),
        "candidate_role": int(latent.d[1 + index].argmax()),
        "shared_words": sorted(telling, key=lexicon.rarity, reverse=True)[:_WORDS],
    }


def _summary(model: TopicDiscourseModel, reason: dict[str, Any], least: float) -> str:
    """What speaks for the candidate, the weightiest first."""
    lists, parts = model.word_lists, reason["parts"]
    phrases = {**_EXTRAS, "topic": "related topics"}
    topic, before, after = (
        reason[key] for key in ("candidate_topic", "candidate_role", "response_role")
    )
    if topic is not None and topic == reason["response_topic"]:
        phrases["topic"] = f"shared topic {topic} ({' '.join(lists.of_topic(topic, _WORDS))})"
    if reason["shared_words"]:
        name = "overlap" if "overlap" in parts else "topic"
        phrases[name] += f": {', '.join(reason['shared_words'])}"
    else:
        phrases["overlap"] = "words shared with the text around it"
    roles = (f"role {role} ({' '.join(lists.of_role(role, _WORDS))})" for role in (before, after))
    phrases["roles"] = " followed by ".join(roles)
    if lists.asks(before) and not lists.asks(after):
        phrases["roles"] = "a question followed by an answer"
    named = sorted((name for name in parts if parts[name] > least), key=lambda name: -parts[name])
    return "; ".join(phrases[name] for name in named) or "nothing speaks for it above the others"
