"""Varied copies of the training instances, for inputs that are unlike them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from replygraph.features.lexicon import Lexicon
from replygraph.instances import Instance

_BARE_ONE_IN, _MIXED_ONE_IN = 6, 5
_TELLING = 4.5  # IDF: a word of about one utterance in a hundred
_STRIDE = 41  # instances, which is mostly another conversation of the same source


def with_variations(instances: Sequence[Instance], lexicon: Lexicon) -> list[Instance]:
    """Users need not give contexts, and their candidates need not come from one conversation."""
    some = [i for i in instances[::_BARE_ONE_IN] if i.response_context or i.candidate_context]
    bare = (replace(each, response_context="", candidate_context="") for each in some)
    return [*instances, *bare, *_among_strangers(instances, lexicon)]


def _among_strangers(instances: Sequence[Instance], lexicon: Lexicon) -> Iterator[Instance]:
    """Answers that the response echoes, in any place among those of other instances."""
    answers = [each.candidates[each.answer or 0] for each in instances]
    for number in range(0, len(instances), _MIXED_ONE_IN):
        response, answer = instances[number].response, answers[number]
        shared = set(lexicon.split(response)) & set(lexicon.split(answer))
        others = answers[number + _STRIDE :: _STRIDE][: 1 + number // _MIXED_ONE_IN % 3]
        if others and any(word.isalnum() and lexicon.rarity(word) > _TELLING for word in shared):
            place = len(response) % (len(others) + 1)
            candidates = (*others[:place], answer, *others[place:])
            yield Instance(response=response, candidates=candidates, answer=place)
