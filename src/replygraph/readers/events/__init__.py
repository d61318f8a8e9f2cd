"""The events that a bot gets from its platform, read one at a time by the exports' readers.

Each platform's module has `recognises(record)` and `read(record, directory)`, which raises
ValueError. A channel goes by the platform's id for it, since that is all that an event states.
"""

from collections.abc import Mapping

from replygraph.messages import Message
from replygraph.readers.bridges import Bridges
from replygraph.readers.events import discord, matrix, slack, telegram
from replygraph.readers.events.changes import Change, Directory, Edit

_PLATFORMS = (discord, telegram, matrix, slack)


def read_event(record: object, directory: Directory) -> Change | None:
    """None if the record is no platform's event."""
    if not isinstance(record, Mapping):
        return None
    for platform in _PLATFORMS:
        if platform.recognises(record):
            change: Change = platform.read(record, directory)
            message = change.message if isinstance(change, Edit) else change
            if isinstance(message, Message):
                # With one message for evidence, only a bridge that is named like one is found.
                next(Bridges().unmasked(iter([(0, message)])))
            return change
    return None
