"""The context of a message in a chat, where its neighbours may be about something else."""

from collections.abc import Iterator, Sequence

import numpy as np

from replygraph.features.bags import Bags
from replygraph.features.passages import as_context
from replygraph.messages import Message, speaker

_REACH, _KEPT = 20, 6  # messages
_SAME_PEOPLE = 0.12  # beside the cosine of their topic words
_NEARER = 0.001


def related_contexts(messages: Sequence[Message], bags: Bags) -> Iterator[str]:
    """Each message with the near ones that share most with it: topic words, or people."""
    texts = [message.text for message in messages]
    if not texts:
        return
    vectors = bags.for_topics(bags.counts(texts))
    people = [
        {speaker(m), m.author and m.author.lower(), *(m.mentions or ()), _addressee(m.text)}
        - {None}
        for m in messages
    ]
    for at in range(len(texts)):
        near = range(max(at - _REACH, 0), min(at + _REACH + 1, len(texts)))
        ties = vectors[near.start : near.stop] @ vectors[[at]].toarray()[0]
        ties += [_SAME_PEOPLE * (not people[at].isdisjoint(people[other])) for other in near]
        order = np.argsort(_NEARER * np.abs(np.array(near) - at) - ties, kind="stable")[:_KEPT]
        chosen = {at, *(near[index] for index in order if ties[index] > 0)}
        yield as_context(texts[other] for other in sorted(chosen))


def _addressee(text: str) -> str | None:
    first = "".join(text.split()[:1]).lower()
    return first.strip("@:,") if first.startswith("@") or first.endswith((":", ",")) else None
