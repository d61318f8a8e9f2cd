"""Learning a lexicon, and with it the words of scripts that have no spaces."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from replygraph.features.lexicon import (
    LOANWORD,
    LONGEST_UNSPACED_WORD,
    Lexicon,
    find_words,
    unspaced_runs,
)

_SHORT_RUN = 4  # characters; one that stands alone is taken for a word
_MERGING_ROUNDS = 4
_LEAST_ASSOCIATION = 0.45  # normalised pointwise mutual information
_LEAST_MERGED = 3
_SAID = 3  # times for each message of its owner


def count_words(texts: Sequence[str], least_count: int) -> Counter[str]:
    runs = Counter(run for text in texts for run in unspaced_runs(text))
    found = _unspaced_words(runs)
    known = {word for word, count in found.items() if count >= least_count}
    counts = Counter(span.word for text in texts for span in find_words(text, known))
    # A longer match can starve a word. Its characters then go to the others.
    known = {word for word in known if counts[word] >= least_count}
    if runs:
        counts = Counter(span.word for text in texts for span in find_words(text, known))
    return counts


def without_names(counts: Counter[str], authors: Mapping[str, int]) -> Counter[str]:
    """People are no topic. A name that is said far more often than it writes is also a word."""
    written: Counter[str] = Counter()
    for author, messages in authors.items():
        written.update({span.word: messages for span in find_words(author, counts)})
    names = {word for word in written if len(word) > 2 and counts[word] <= _SAID * written[word]}
    return Counter({word: count for word, count in counts.items() if word not in names})


def make_lexicon(words: Sequence[str], utterances: Sequence[str]) -> Lexicon:
    known = set(words)
    holders = Counter(
        word for text in utterances for word in {span.word for span in find_words(text, known)}
    )
    shares = [(holders[word] + 1) / (len(utterances) + 1) for word in words]
    return Lexicon(words, [float(f"{share:.3g}") for share in shares])


def _unspaced_words(runs: Mapping[str, int]) -> Counter[str]:
    """Short runs and katakana are words. In the rest, neighbours that go together are joined."""
    words = Counter(
        {run: n for run, n in runs.items() if len(run) <= _SHORT_RUN or LOANWORD.fullmatch(run)}
    )
    long = [(list(run), count) for run, count in runs.items() if run not in words]
    for _ in range(_MERGING_ROUNDS):
        ties = _associations(long)
        long = [(_merged(parts, ties), count) for parts, count in long]
    for parts, count in long:
        for part in parts:
            words[part] += count
    return words


def _associations(runs: Iterable[tuple[list[str], int]]) -> dict[tuple[str, str], float]:
    singles: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for parts, count in runs:
        singles.update(parts * count)
        pairs.update(list(pairwise(parts)) * count)
    total = singles.total()
    return {
        (left, right): math.log(count * total / singles[left] / singles[right])
        / math.log(total / count)
        for (left, right), count in pairs.items()
        if count >= _LEAST_MERGED and len(left + right) <= LONGEST_UNSPACED_WORD
    }


def _merged(parts: list[str], ties: Mapping[tuple[str, str], float]) -> list[str]:
    strengths = [*(ties.get(pair, 0.0) for pair in pairwise(parts)), 0.0]
    merged, at = [], 0
    while at < len(parts):
        joins = strengths[at] >= _LEAST_ASSOCIATION and strengths[at] >= strengths[at + 1]
        merged.append("".join(parts[at : at + 1 + joins]))
        at += 1 + joins
    return merged
