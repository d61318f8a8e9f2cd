"""The link format of the IRC disentanglement corpus (Kummerfeld et al. 2019): `PARENT REPLY -`."""

import re
from collections.abc import Sequence
from typing import TextIO

from replygraph.messages import Message
from replygraph.text.escape import printable
from replygraph.writers.outline import Outline, channel_prefix, outlines

_LINE_NUMBER = re.compile(r"0|[1-9][0-9]{0,7}")


def write(messages: Sequence[Message], stream: TextIO) -> None:
    channels = outlines(messages)
    for channel in channels:
        prefix, numbers = printable(channel_prefix(channel, channels)), _numbers(channel)
        for index, message in enumerate(channel.messages):
            for parent in [index] if message.reply_to == () else channel.parents(index):
                stream.write(f"{prefix}{numbers[parent]} {numbers[index]} -\n")


def _numbers(channel: Outline) -> Sequence[int]:
    """The ids, where they can be a log's line numbers. A log that ran backwards counts down."""
    ids = [str(message.id) for message in channel.messages]
    if all(map(_LINE_NUMBER.fullmatch, ids)):
        numbers = list(map(int, ids))
        if sorted(numbers) in (numbers, numbers[::-1]):
            return numbers
    return range(len(ids))
