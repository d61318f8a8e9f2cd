"""`read`, the public way in."""

from collections.abc import Iterator

from replygraph.messages import Message
from replygraph.readers.channels import assemble
from replygraph.readers.entries import Input, Inputs, with_ids
from replygraph.readers.selection import Bound, Channels, Selection


def read(
    source: Input,
    *,
    input_format: str | None = None,
    channel: Channels = None,
    since: Bound = None,
    until: Bound = None,
) -> Iterator[Message]:
    """The messages of a file, a folder, `-`, a list of those, dicts, Messages or a DataFrame.

    Lazy: a single file is read as you iterate, and comes as it is written. Several files are read
    whole, since a later one may replace messages of an earlier one.
    """
    inputs, selection = Inputs(source, input_format), Selection(channel, since, until)

    def messages() -> Iterator[Message]:
        complete = assemble if len(inputs.sources) > 1 else with_ids
        for entry in complete(selection.in_channels(inputs.entries())):
            yield entry.message

    return _Reading((each for each, chosen in selection.in_period(messages()) if chosen), inputs)


class _Reading(Iterator[Message]):
    """Remembers its files, so that a graph that is linked from it does not overwrite them."""

    def __init__(self, messages: Iterator[Message], inputs: Inputs) -> None:
        self._messages = messages
        self._input_paths = inputs.paths

    def __next__(self) -> Message:
        return next(self._messages)
