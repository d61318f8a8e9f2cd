"""Recognising a model's training data under any name or format, without keeping its text."""

import hashlib
from collections.abc import Iterable, Sequence, Set

from replygraph.evaluation.labels import LabelledChannel
from replygraph.instances import Instance

_RUN = 3  # messages in a row
_LEAST_CHARACTERS = 40  # shorter runs recur by chance
_KEPT_ONE_IN = 100
_STOCK_SHARE = 0.02  # of the channels; fewer that share only their opening text do so by chance


def sample_fingerprints(channels: Iterable[LabelledChannel]) -> list[str]:
    """Enough fingerprints to recognise each channel, and any long part of one."""
    return sorted({each for channel in channels for each in _of_channel(channel)[::_KEPT_ONE_IN]})


def instance_fingerprints(instances: Iterable[Instance]) -> list[str]:
    texts = ("\n".join([*each.candidates, each.response]) for each in instances)
    return [_hash(text) for text in texts if len(text) >= _LEAST_CHARACTERS]


def recognised(channels: Sequence[LabelledChannel], known: Set[str]) -> list[LabelledChannel]:
    """The channels that a model with the `known` fingerprints was trained on.

    A few that only open with a stock text, such as a bot's, do not count.
    """
    found = [(each, known & set(_of_channel(each))) for each in channels]
    seen = [each for each, hashes in found if hashes]
    only_openers = all(hashes <= {_hash(each.messages[0].text)} for each, hashes in found)
    return [] if only_openers and len(seen) < _STOCK_SHARE * len(channels) else seen


def _of_channel(channel: LabelledChannel) -> list[str]:
    """A hash for each run of messages that ends in a labelled one."""
    hashes = []
    for position in channel.scored:
        run = channel.messages[max(position + 1 - _RUN, 0) : position + 1]
        text = "\n".join(message.text for message in run)
        if len(text) >= _LEAST_CHARACTERS:
            hashes.append(_hash(text))
    return hashes


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
