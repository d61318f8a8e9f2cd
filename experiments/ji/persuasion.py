"""Table 3: which of two arguments changed the poster's view?

The pairs are Tan et al.'s. The baseline is a logistic regression on word features of the kinds
that they use. The model is the co-attention of Ji et al. 2018 over frozen sentence embeddings,
with and without z and d. These weights are never saved.
"""

import html
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from replygraph.arrays import Floats, Indices
from replygraph.encoders import ENCODERS
from replygraph.evaluation.pairs import without_quotations
from replygraph.models.topic_discourse.features import passage
from replygraph.models.topic_discourse.inference import TopicDiscourseModel
from replygraph.progress import Progress
from replygraph.readers import json_documents as json_records
from replygraph.readers.content import Content
from replygraph.readers.sources import Source
from replygraph.text.segment import find_words
from replygraph.text.tokenize import URL_WORD
from replygraph.training.cache import CachedEncoder
from replygraph.training.loop import Checkpoint, Schedule, fit, own_torch_state

from ..results import identity
from ..tables import markdown
from .networks import CoAttender
from .runs import Runs, load_topic_model
from .systems import CMV

_SEEDS = range(3)
_FOLDS = 5
_MOST_SENTENCES = 40
# A later edit can tell of the outcome.
_EDIT = re.compile(r"^\W*edit\b.*$", re.I | re.M)

# The baseline's inverse strengths of regularisation, and the groups of words that it counts.
_STRENGTHS = (0.001, 0.01, 0.1, 1.0)
_COUNTED = (
    {"the"},
    {"a", "an"},
    {"i", "me", "my", "i'm"},
    {"we", "us", "our"},
    {"you", "your", "you're"},
    {"may", "might", "could", "perhaps", "probably", "seems"},
    {"example", "instance"},
    {"?"},
    {'"'},
    {"*"},
    {URL_WORD},
)

# The co-attention model's settings.
_WIDTH, _BATCH, _DROPOUT, _MARGIN = 32, 32, 0.4, 1.0

_Margins = NDArray[np.floating[Any]]  # how far each pair's winner scores above its loser


class Pair(NamedTuple):
    """Each argument is the first comment of its side: later ones show that the poster answered."""

    name: str
    post: str
    winner: str
    loser: str


class _Result(NamedTuple):
    margins: _Margins
    seconds: float


def table_3(runs: Runs) -> str:
    pairs = _read_pairs(runs.data / "cmv" / "heldout_pair_data.jsonlist.bz2")
    topic_model = runs.model(CMV)

    @cache
    def vectors(*, with_latents: bool) -> dict[str, Floats]:
        return sentence_vectors(pairs, load_topic_model(topic_model) if with_latents else None)

    def tested(name: str, margins: Callable[..., _Margins]) -> _Result:
        def measure() -> list[float]:
            with runs.training(name, anew=True):
                return _cross_validated(pairs, margins)

        return _Result(np.array(runs.kept(name, measure)), runs.training_seconds(name))

    def neural(*, with_latents: bool, seed: int) -> _Result:
        def margins(train: list[Pair], dev: list[Pair], test: list[Pair]) -> _Margins:
            own = vectors(with_latents=with_latents)
            with tempfile.TemporaryDirectory() as folder:
                return co_attention_margins(train, dev, test, own, seed, Path(folder))

        name = f"persuasion co-attention {seed}"
        if with_latents:
            name += f" {identity(topic_model)}"
        return tested(name, margins)

    words = [tested("persuasion words", word_feature_margins)]
    plain, latent = ([neural(with_latents=on, seed=s) for s in _SEEDS] for on in (False, True))
    rows = [
        _row("Word features", words, "65.70", []),
        _row("Co-attention", plain, "70.45", words),
        _row("Co-attention with z and d", latent, "74.12", plain),
    ]
    titles = [
        "Pairwise accuracy",
        "95% interval",
        "Each seed",
        "p against the row above",
        "Minutes",
    ]
    return markdown([f"{len(pairs)} pairs", *titles], rows)


def _read_pairs(file: Path) -> list[Pair]:
    def convert(record: Any) -> Pair:
        sides = (record[side]["comments"][0]["body"] for side in ("positive", "negative"))
        texts = (record["op_text"], *sides)
        own = (_EDIT.sub("", without_quotations(html.unescape(text))) for text in texts)
        return Pair(record["op_name"], *own)

    return [convert(record) for record in json_records.lines(Content(Source(path=file)))]


def folds(pairs: Sequence[Pair]) -> Iterator[tuple[Indices, Indices, Indices]]:
    """Train, dev and test, as numbers of pairs. The pairs of one post are in one of them."""
    posts = np.unique([pair.name for pair in pairs], return_inverse=True)[1]
    places = np.random.default_rng(0).permutation(posts.max() + 1)[posts]
    for fold in range(_FOLDS):
        test = places % _FOLDS == fold
        dev = ~test & (places // _FOLDS % 8 == fold)
        yield np.flatnonzero(~test & ~dev), np.flatnonzero(dev), np.flatnonzero(test)


def sentence_vectors(pairs: Sequence[Pair], model: TopicDiscourseModel | None) -> dict[str, Floats]:
    """For each text, a row for each sentence: the frozen encoder's vector, then z and d."""
    texts = dict.fromkeys(text for pair in pairs for text in (pair.post, pair.winner, pair.loser))
    sentences = {text: passage(text).sentences[:_MOST_SENTENCES] or [""] for text in texts}
    flat = [sentence for own in sentences.values() for sentence in own]
    encoded = CachedEncoder.from_hub(ENCODERS["minilm"]).encode(flat)
    ends = np.cumsum([len(own) for own in sentences.values()])
    vectors = dict(zip(texts, np.split(encoded, ends[:-1]), strict=True))
    if model is not None:
        for text in texts:
            latent = model.infer([(sentence, text) for sentence in sentences[text]])
            vectors[text] = np.hstack([vectors[text], latent.z, latent.d])
    return vectors


@cache
def _word_features(post: str, argument: str) -> Floats:
    """The argument's length and style, and its interplay with the post's words."""
    theirs, ours = ([span.word for span in find_words(text, ())] for text in (post, argument))
    parts = passage(argument)
    values = [*np.log1p([len(ours), len(parts.sentences), parts.line_count])]
    values.append(len(set(ours)) / (len(ours) + 1))
    values += [np.log1p(sum(word in group for word in ours)) for group in _COUNTED]
    everything = {*ours, *theirs}
    for kept in (ENGLISH_STOP_WORDS, everything - ENGLISH_STOP_WORDS, everything):
        own, other = set(ours) & kept, set(theirs) & kept
        common = len(own & other)
        values += [
            np.log1p(common),
            *(common / max(len(of), 1) for of in (own, other, own | other)),
        ]
    return np.array(values, np.float32)


def _differences(pairs: Sequence[Pair]) -> Floats:
    return np.array(
        [_word_features(p.post, p.winner) - _word_features(p.post, p.loser) for p in pairs]
    )


def word_feature_margins(train: list[Pair], dev: list[Pair], test: list[Pair]) -> _Margins:
    seen = _differences(train)
    spread = np.sqrt((seen**2).mean(axis=0)) + 1e-6
    inputs, labels = np.vstack([seen, -seen]) / spread, np.repeat([1, 0], len(seen))
    models = [LogisticRegression(C=c, fit_intercept=False).fit(inputs, labels) for c in _STRENGTHS]
    best = max(models, key=lambda m: m.predict_log_proba(_differences(dev) / spread)[:, 1].mean())
    return np.asarray(best.decision_function(_differences(test) / spread))


class _CoAttention(nn.Module):
    """An argument against the post. As in the original, word features join the last layer."""

    centre: Tensor
    spread: Tensor

    def __init__(self, inputs: int, sample: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", sample.mean(0))
        self.register_buffer("spread", sample.std(0) + 1e-3)
        self.sentence = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(inputs, _WIDTH), nn.Tanh())
        self.attender = CoAttender(_WIDTH)
        self.output = nn.Linear(_WIDTH + sample.shape[1], 1)
        nn.init.zeros_(self.output.weight)

    def forward(self, posts: Tensor, arguments: Tensor, words: Tensor) -> Tensor:
        """Shapes (items, sentences, inputs), padded with 0, and (items, features)."""
        in_post, in_argument = (each.any(-1) for each in (posts, arguments))
        post, argument = self.sentence(4 * posts), self.sentence(4 * arguments)
        read = self.attender(post, argument, in_post, in_argument)
        read = functional.dropout(read, _DROPOUT, self.training)
        scores: Tensor = self.output(torch.cat([read, (words - self.centre) / self.spread], -1))
        return scores[:, 0]


class _PersuasionTask:
    def __init__(self, train: list[Pair], dev: list[Pair], vectors: Mapping[str, Floats]) -> None:
        self.train, self.dev, self.vectors = train, dev, vectors
        self.steps = -(-len(train) // _BATCH)

    def inputs(self, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor, Tensor]:
        """The winners, and then the losers."""
        items = [(p.post, p.winner) for p in pairs] + [(p.post, p.loser) for p in pairs]
        posts, arguments = (
            pad_sequence([torch.from_numpy(self.vectors[text]) for text in side], batch_first=True)
            for side in zip(*items, strict=True)
        )
        return (
            posts,
            arguments,
            torch.from_numpy(np.array([_word_features(*item) for item in items])),
        )

    def margins(self, network: nn.Module, pairs: Sequence[Pair]) -> Tensor:
        winners, losers = torch.chunk(network(*self.inputs(pairs)), 2)
        return winners - losers

    def losses(self, network: nn.Module, random: np.random.Generator, _: int) -> Iterator[Tensor]:
        for numbers in np.array_split(random.permutation(len(self.train)), self.steps):
            margins = self.margins(network, [self.train[number] for number in numbers])
            yield functional.relu(_MARGIN - margins).mean()

    @torch.no_grad()
    def validate(self, network: nn.Module) -> dict[str, float]:
        # Accuracy on a hundred pairs is too coarse to choose by.
        return {"Hinge": -functional.relu(_MARGIN - self.margins(network, self.dev)).mean().item()}


def co_attention_margins(
    train: list[Pair],
    dev: list[Pair],
    test: list[Pair],
    vectors: Mapping[str, Floats],
    seed: int,
    scratch: Path,
) -> _Margins:
    task = _PersuasionTask(train, dev, vectors)
    posts, _, sample = task.inputs(train)
    schedule = Schedule(
        seed=seed, epochs=8, patience=3, learning_rate=3e-3, weight_decay=0.1, averaging=0.9
    )
    with own_torch_state(threads=1):
        network = fit(
            lambda: _CoAttention(posts.shape[-1], sample),
            task,
            schedule,
            Checkpoint(scratch / "checkpoint", ""),
            Progress(False),
        ).network
        return task.margins(network, test).detach().numpy()


def _cross_validated(pairs: Sequence[Pair], margins: Callable[..., _Margins]) -> list[float]:
    """How far each winner scores above the loser, by a model that never saw their post."""
    result = np.zeros(len(pairs))
    for parts in folds(pairs):
        result[parts[-1]] = margins(*([pairs[number] for number in part] for part in parts))
    return result.tolist()


def _right(seeds: list[_Result]) -> NDArray[np.bool_]:
    return np.asarray(np.mean([each.margins for each in seeds], axis=0) > 0)


def _row(title: str, seeds: list[_Result], paper: str, above: list[_Result]) -> list[str]:
    """The seeds' scores are averaged. The test is McNemar's."""
    right = _right(seeds)
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci()
    each = ", ".join(f"{100 * _right([own]).mean():.1f}" for own in seeds) if seeds[1:] else ""
    p = ""
    if above:
        differing = right != _right(above)
        p = f"{binomtest(int(right[differing].sum()), max(int(differing.sum()), 1)).pvalue:.2f}"
    interval = f"{100 * low:.1f} to {100 * high:.1f}"
    minutes = f"{sum(own.seconds for own in seeds) / 60:.1f}"
    return [title, f"{100 * right.mean():.1f} ({paper})", interval, each, p, minutes]
