"""Which earlier messages are worth scoring as a message's parent."""

import numpy as np

from replygraph.features.events import NEVER, Indices
from replygraph.features.transcript import LOOK_BACK, Transcript

_PARTNER_MESSAGES = 5
_BITS = 30
_TOO_FAR = (1 << _BITS) - 1


def choose_candidates(
    transcript: Transcript,
    rows: Indices,
    known_parents: Indices,
    *,
    count: int,
    recent: int,
    opener: bool = False,
) -> Indices:
    """Shape (rows, count): the message itself, then earlier ones, the nearest first, then NEVER.

    The `recent` latest messages are always in. The other places go to older messages that the
    author has a tie to, and what is left to the next most recent. With `opener`, the last place
    goes to the channel's first message, however far back it is.
    """
    depth = (rows - transcript.first[rows])[:, None]
    ties = [
        (transcript.spoke, transcript.authors[rows]),
        (transcript.spoke, _partners(transcript, rows)),
        (transcript.addressed, transcript.authors[rows]),
    ]
    # Each of these is a distance and its priority, where less is better.
    wanted = [(np.arange(count), np.arange(count))]
    ranks = np.arange(1, _PARTNER_MESSAGES + 1)
    for events, keys in ties:
        found = events.before(keys[:, None], rows[:, None], ranks)
        wanted.append((np.where(found == NEVER, _TOO_FAR, rows[:, None] - found), recent + ranks))
    given = np.where(known_parents == NEVER, _TOO_FAR, rows - known_parents)[:, None]
    wanted.append((np.where(given < 0, _TOO_FAR, given), np.array(1)))
    if opener:
        # The furthest message in reach keeps the place of an opener that lies beyond it.
        wanted.append((np.minimum(depth, LOOK_BACK), np.array(0)))
    chosen = _best_distances(wanted, np.minimum(depth, LOOK_BACK), count)
    if opener:
        chosen = np.where(chosen == LOOK_BACK, np.maximum(depth, LOOK_BACK), chosen)
    return np.where(chosen == _TOO_FAR, NEVER, rows[:, None] - chosen)


def _best_distances(wanted: list[tuple[Indices, Indices]], reach: Indices, count: int) -> Indices:
    """In rising order, and then _TOO_FAR. Of two with one priority, the nearer is the better."""
    zeros = np.zeros_like(reach)
    codes = np.concatenate([zeros + (far << _BITS | priority) for far, priority in wanted], axis=1)
    codes.sort(axis=1)
    distances, priorities = codes >> _BITS, codes & _TOO_FAR
    usable = distances <= reach
    usable[:, 1:] &= distances[:, 1:] != distances[:, :-1]
    order = np.where(usable, priorities << _BITS | distances, _TOO_FAR << _BITS | _TOO_FAR)
    order.sort(axis=1)
    return np.sort(order[:, :count] & _TOO_FAR, axis=1)


def _partners(transcript: Transcript, rows: Indices) -> Indices:
    """Whom each message addresses, or else whom its author addressed last."""
    latest = transcript.named.before(transcript.authors[rows], rows + 1)
    return np.where(latest == NEVER, NEVER, transcript.addressees[latest])
