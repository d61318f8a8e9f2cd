"""`pairs`: the instances that an input's quotations or known replies give."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Unpack

from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.corpora import ReadChannel, read_channels
from replygraph.instances import Instance
from replygraph.pairing.dialogues import dialogue_instances
from replygraph.pairing.limits import Limits
from replygraph.pairing.quotations import quotation_instances, quotations
from replygraph.readers.entries import Input
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.readers.source import Source

QUOTATIONS, REPLIES = "quotations", "replies"
LIMITS = {QUOTATIONS: Limits(7, 45), REPLIES: Limits(0)}

_FORUM = 0.1  # quoting messages for each known reply


def pairs(
    source: Input,
    *,
    kind: str | None = None,
    min_words: int | None = None,
    max_words: int | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> list[Instance]:
    """With no `kind`, a file that quotes often gives quotations, and any other its replies."""
    if kind is not None and kind not in LIMITS:
        raise ReplyGraphError(f"unknown kind '{kind}'; choose from: {', '.join(LIMITS)}")
    inputs, selection = open_input(source, **reading)
    channels = list(read_channels(inputs, selection))
    kinds = kinds_of(channels) if kind is None else [kind] * len(channels)
    instances: list[Instance] = []
    for each, own in zip(channels, kinds, strict=True):
        least = LIMITS[own].least if min_words is None else min_words
        most = LIMITS[own].most if max_words is None else max_words
        if most is not None and most < least:
            raise ReplyGraphError(f"no utterance has at least {least} and at most {most} words")
        instances += channel_instances(each, own, Limits(least, most), seed=seed, whole=True)
    if not instances:
        count = sum(len(each.labelled.messages) for each in channels)
        raise ReplyGraphError(
            f"{inputs.name}: its {count:,} messages give no instance. One needs a known reply to "
            "someone else, or a line that begins with > and quotes an earlier message; "
            "a second candidate; and utterances within --min-words and --max-words"
        )
    logger.info("%s instances, from %s", f"{len(instances):,}", " and ".join(sorted(set(kinds))))
    return instances


def channel_instances(
    channel: ReadChannel, kind: str, limits: Limits, *, seed: int, whole: bool
) -> Iterator[Instance]:
    if kind == QUOTATIONS:
        return quotation_instances(channel.labelled, channel.chosen.tolist(), limits, seed)
    scored = channel.labelled.scored.tolist()
    return dialogue_instances(channel.labelled, scored, limits, whole=whole)


def kinds_of(channels: Sequence[ReadChannel], *, least_share: float = 0) -> list[str]:
    """The same for all channels of a file. In a forum, `least_share` of the messages quote."""
    counts: defaultdict[Source | None, Counter[str]] = defaultdict(Counter)
    for channel, _, source in channels:
        counts[source].update(
            messages=len(channel.messages),
            quoting=sum(any(quotations(message.text)) for message in channel.messages),
            replies=sum(own not in ((), (at,)) for at, own in enumerate(channel.parents)),
        )
    forums = {
        source
        for source, own in counts.items()
        if own["quoting"] > max(_FORUM * own["replies"], least_share * own["messages"])
    }
    return [QUOTATIONS if each.source in forums else REPLIES for each in channels]
