"""Which earlier messages are worth scoring as a message's parent."""

import numpy as np

from replygraph.features.events import NEVER, Indices
from replygraph.features.transcript import LOOK_BACK, Transcript

_PARTNER_MESSAGES = 5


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
    distances = np.arange(LOOK_BACK + 1)
    targets = rows[:, None]
    earlier = targets - distances
    earlier_authors = transcript.authors[np.maximum(earlier, 0)]
    author = transcript.authors[targets]

    partner = _partners(transcript, rows)[:, None]
    ties = [
        earlier_authors == author,
        earlier_authors == partner,
        transcript.addressees[np.maximum(earlier, 0)] == author,
    ]
    priority = np.broadcast_to(distances, earlier.shape)
    for tie in ties:
        rank = np.cumsum(tie & (distances > 0), axis=1)
        promoted = tie & (rank <= _PARTNER_MESSAGES)
        priority = np.where(promoted, np.minimum(priority, recent + rank), priority)
    priority = np.where(earlier == known_parents[:, None], 1, priority)
    if opener:
        # The furthest message in reach keeps the place of an opener that lies beyond it.
        priority = np.where(distances == np.minimum(targets, LOOK_BACK), 0, priority)
    priority = np.where(earlier >= 0, priority, len(distances))
    # The distance breaks ties, so the choice does not depend on the sorting algorithm.
    order = priority * len(distances) + distances
    chosen = np.sort(np.argpartition(order, count - 1, axis=1)[:, :count], axis=1)
    if opener:
        chosen = np.where(chosen == LOOK_BACK, np.maximum(targets, LOOK_BACK), chosen)
    return np.where(chosen <= targets, targets - chosen, NEVER)


def _partners(transcript: Transcript, rows: Indices) -> Indices:
    """Whom each message addresses, or else whom its author addressed last."""
    latest = transcript.named.before(transcript.authors[rows], rows + 1)
    return np.where(latest == NEVER, NEVER, transcript.addressees[latest])
