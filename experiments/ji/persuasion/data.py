"""Tan et al.'s pairs, their folds, and the vectors of their sentences."""

import html
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from replygraph.encoders import ENCODERS
from replygraph.evaluation.pairs import without_quotations
from replygraph.models.topic_discourse.features import passage
from replygraph.models.topic_discourse.inference import TopicDiscourseModel
from replygraph.readers import json_documents as json_records
from replygraph.readers.content import Content
from replygraph.readers.sources import Source
from replygraph.training.cache import CachedEncoder

FOLDS = 5
_MOST_SENTENCES = 40
# A later edit can tell of the outcome.
_EDIT = re.compile(r"^\W*edit\b.*$", re.I | re.M)


class Pair(NamedTuple):
    """Each argument is the first comment of its side: later ones show that the poster answered."""

    name: str
    post: str
    winner: str
    loser: str


def read_pairs(file: Path) -> list[Pair]:
    def convert(record: Any) -> Pair:
        sides = (record[side]["comments"][0]["body"] for side in ("positive", "negative"))
        texts = (record["op_text"], *sides)
        own = (_EDIT.sub("", without_quotations(html.unescape(text))) for text in texts)
        return Pair(record["op_name"], *own)

    return [convert(record) for record in json_records.lines(Content(Source(path=file)))]


def folds(pairs: Sequence[Pair]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Train, dev and test, as numbers of pairs. The pairs of one post are in one of them."""
    posts = np.unique([pair.name for pair in pairs], return_inverse=True)[1]
    places = np.random.default_rng(0).permutation(posts.max() + 1)[posts]
    for fold in range(FOLDS):
        test = places % FOLDS == fold
        dev = ~test & (places // FOLDS % 8 == fold)
        yield np.flatnonzero(~test & ~dev), np.flatnonzero(dev), np.flatnonzero(test)


def sentence_vectors(
    pairs: Sequence[Pair], model: TopicDiscourseModel | None
) -> dict[str, np.ndarray]:
    """For each text, a row for each sentence: the frozen encoder's vector, then z and d."""
    texts = dict.fromkeys(text for pair in pairs for text in (pair.post, pair.winner, pair.loser))
    sentences = {text: passage(text).sentences[:_MOST_SENTENCES] or [""] for text in texts}
    flat = [sentence for own in sentences.values() for sentence in own]
    encoded = CachedEncoder.from_hub(ENCODERS["minilm"]).encode(flat)
    ends = np.cumsum([len(own) for own in sentences.values()])
    vectors = dict(zip(texts, np.split(encoded, ends[:-1]), strict=True))
    for text in texts if model else ():
        latent = model.describe([(sentence, text) for sentence in sentences[text]])
        vectors[text] = np.hstack([vectors[text], latent.z, latent.d])
    return vectors
