"""Question-answer instances: which of the other party's utterances does a reply answer?"""

from collections.abc import Iterable, Iterator
from itertools import islice

from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.passages import as_context, context_near
from replygraph.features.transcript import LOOK_BACK
from replygraph.instances import Instance
from replygraph.messages import speaker, written_positions
from replygraph.pairing.limits import NEGATIVES, Limits

LONGEST_DIALOGUE = 300  # messages; a longer channel is no single dialogue


def dialogue_instances(
    channel: LabelledChannel, chosen: Iterable[int], limits: Limits, *, whole: bool
) -> Iterator[Instance]:
    """One for each known link to someone else. With `whole`, a dialogue is its own context."""
    written = written_positions(channel.messages)
    row_of = {position: row for row, position in enumerate(written)}
    turns = [channel.messages[position].text for position in written]
    speakers = [speaker(channel.messages[position]) for position in written]
    allowed = [limits.allow(turn) for turn in turns]
    dialogue = as_context(turns) if whole and len(turns) <= LONGEST_DIALOGUE else None

    def may_precede(other: int, row: int) -> bool:
        return allowed[other] and (speakers[row] is None or speakers[other] != speakers[row])

    for position in chosen:
        row = row_of.get(position)
        if row is None or not allowed[row]:
            continue
        parents = [row_of[p] for p in channel.parents[position] if p in row_of and p != position]
        earlier = range(row - 1, max(row - LOOK_BACK, 0) - 1, -1)
        others = (other for other in earlier if other not in parents and may_precede(other, row))
        negatives = list(islice(others, NEGATIVES)) if parents else []
        for parent in parents:
            if negatives and may_precede(parent, row):
                rows = sorted([parent, *negatives])
                context = dialogue or context_near(turns, row, rows)
                yield Instance(
                    response=turns[row],
                    candidates=tuple(turns[each] for each in rows),
                    answer=rows.index(parent),
                    response_context=context,
                    candidate_context=context,
                )
