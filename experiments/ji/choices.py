"""From ranking instances to choices."""

from collections.abc import Sequence

import numpy as np

from replygraph.arrays import NEVER
from replygraph.instances import Instance

from ..systems.choices import Choices


def choices_of(instances: Sequence[Instance]) -> Choices:
    """The comparison systems read no contexts."""
    texts = list(dict.fromkeys(text for each in instances for text, _ in each.in_context()))
    index = {text: number for number, text in enumerate(texts)}
    shape = (len(instances), max(len(each.candidates) for each in instances))
    candidates, gold = np.full(shape, NEVER), np.zeros(shape, bool)
    for item, each in enumerate(instances):
        first = shape[1] - len(each.candidates)
        candidates[item, first:] = [index[text] for text in each.candidates]
        gold[item, first + each.answer] = True
    responses = np.array([index[each.response] for each in instances])
    return Choices(texts, responses, candidates, gold, np.zeros((*shape, 0), np.float16))


def distinct_lines(instances: Sequence[Instance]) -> list[str]:
    """Of the contexts, and the utterances that those lack: all the text, once."""
    lines = {}
    for each in instances:
        for text, context in each.in_context():
            lines |= dict.fromkeys(context.split("\n") + [text] * (text not in context))
    return [line for line in lines if line.strip()]
