"""The link format of the IRC disentanglement corpus (Kummerfeld et al. 2019): `PARENT REPLY -`."""

import re
from collections.abc import Sequence
from typing import TextIO

from replygraph.messages import Message
from replygraph.text.escape import printable
from replygraph.writers.channels import channel_prefix, channel_views

_LINE_NUMBER = re.compile(r"0|[1-9][0-9]{0,7}")


def write(messages: Sequence[Message], stream: TextIO) -> None:
    channels = channel_views(messages)
    for channel in channels:
        prefix = printable(channel_prefix(channel, channels))
        numbers = line_numbers(channel.messages)
        for index, message in enumerate(channel.messages):
            # The start of a thread links to itself.
            parents = [index] if message.reply_to == () else channel.parents(index)
            for parent in parents:
                stream.write(f"{prefix}{numbers[parent]} {numbers[index]} -\n")


def line_numbers(messages: Sequence[Message]) -> Sequence[int]:
    """The ids if they can be a log's line numbers, counting up or down, or else the indexes."""
    ids = [str(message.id) for message in messages]
    if all(map(_LINE_NUMBER.fullmatch, ids)):
        numbers = list(map(int, ids))
        if sorted(numbers) in (numbers, numbers[::-1]):
            return numbers
    return range(len(ids))
