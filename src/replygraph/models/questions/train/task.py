"""What the question network learns from, its losses and its dev scores."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from replygraph.arrays import NEVER
from replygraph.encoders import TokenTable
from replygraph.evaluation.labels import components, from_messages, parent_positions
from replygraph.evaluation.metrics import TITLES, pooled_scores
from replygraph.evaluation.questions import as_exported, count_questions, read_question_labels
from replygraph.linking.channel import link_channel
from replygraph.messages import Message, without_links
from replygraph.models.base import Model, QuestionModel
from replygraph.models.questions.features import featurize, text_inputs
from replygraph.models.questions.inference import as_model
from replygraph.models.questions.train.network import Logits, Probabilities
from replygraph.models.rules import RULES
from replygraph.questions.finding import find_exchanges
from replygraph.training.loop import to_tensors

Stretch = Sequence[Message]  # of one channel, with no system lines; the labels are in `meta`

_SHARES = (0.5, 0.25, 0.125, 0.125)  # of the steps, for each of a stretch's `versions`
_CHOOSING_SCORES = ("question_f", "pair_f", "unanswered_f")
_STRETCH_LABELS = 250
_WEIGHTS, _BEST_WEIGHT = (1.0, 1.0, 0.5, 0.7, 0.3, 0.3), 0.5  # in the order of `Logits`
_PULL = 10.0


class Example(NamedTuple):
    """The network's inputs, and labels in the shapes of its `Logits`."""

    inputs: dict[str, Tensor]
    labelled: Tensor
    gold: Logits


def versions(stretch: Stretch, linker: Model, random: np.random.Generator) -> list[Stretch]:
    """Linked with its clicks, and without; and two of the other ways in which chat arrives."""
    exported, hidden = as_exported(from_messages(stretch)), list(map(without_links, stretch))
    some = exported if random.random() < 0.5 else hidden
    linked = [link_channel(each, linker) for each in (exported, hidden)]
    # Its own labels give the true links where it has them.
    true = [
        own if own.reply_to is not None else replace(guess, thread=None, inferred=None)
        for own, guess in zip(stretch, linked[0], strict=True)
    ]
    threads = components(parent_positions(true))
    others = [
        (some, None),
        (some, RULES["previous"]()),
        (true, linker),
        ([replace(m, thread=f"t{n}") for m, n in zip(hidden, threads, strict=True)], linker),
        ([replace(message, time=None) for message in some], linker),
        ([replace(m, author=None, author_id=None, mentions=None) for m in some], linker),
    ]
    drawn = (others[at] for at in random.choice(len(others), 2, replace=False))
    return [*linked, *(link_channel(each, model) if model else each for each, model in drawn)]


def make_example(stretch: Stretch, table: TokenTable) -> Example:
    arrays, _, ids = featurize(stretch, table)
    inputs = to_tensors(arrays | text_inputs(ids, table))
    labels, rows = read_question_labels(stretch), torch.arange(len(stretch))
    # By question and later message. The last column, of zeros, is that of NEVER.
    pairs = torch.zeros(3, len(rows), len(rows) + 1, dtype=torch.bool)
    for matrix, own in zip(pairs, (labels.answers, labels.best_for, labels.solves), strict=True):
        for question, later in own.items():
            matrix[question, later] = True
    asks = torch.isin(rows, torch.tensor(list(labels.questions)))
    answers, best, solves = (matrix[rows[:, None], inputs["candidates"]] for matrix in pairs)
    roles = torch.stack([asks, *pairs[::2, :, :-1].any(dim=1)], dim=1)
    gold = Logits(asks, pairs[0].any(dim=1), pairs[2].any(dim=1), answers, solves, roles, best)
    return Example(inputs, torch.isin(rows, torch.tensor(labels.labelled)), gold)


class QuestionTask:
    """`examples` has each stretch's `versions`. The `dev` stretches are linked."""

    def __init__(
        self, examples: Sequence[Sequence[Example]], dev: Sequence[Stretch], table: TokenTable
    ) -> None:
        self.steps, self._examples, self._dev, self._table = len(examples), examples, dev, table

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        for at in random.permutation(self.steps):
            example = self._examples[at][random.choice(len(_SHARES), p=_SHARES)]
            yield _loss(network(example.inputs), example) / _STRETCH_LABELS

    def validate(self, network: nn.Module) -> dict[str, float]:
        scores = dev_scores(torch_model(network, self._table), self._dev)
        return {TITLES[name]: scores[name] for name in _CHOOSING_SCORES if name in scores}


def torch_model(network: nn.Module, table: TokenTable) -> QuestionModel:
    reader, rest = map(torch.no_grad(), (network.get_submodule("reader"), Probabilities(network)))
    return as_model(lambda ids: reader(to_tensors(ids)), lambda own: rest(to_tensors(own)), table)


def dev_scores(model: QuestionModel, dev: Sequence[Stretch]) -> dict[str, float]:
    return pooled_scores(
        count_questions(
            each, read_question_labels(each), find_exchanges(((m, True) for m in each), model)
        )
        for each in dev
    )


@torch.no_grad()
def calibrate(network: nn.Module, dev: Sequence[Example]) -> None:
    """Platt scaling, with a pull toward no change that matters where there are few labels."""
    terms = [_terms(network(example.inputs), example) for example in dev]
    for at, values in enumerate(network.get_parameter("calibration")):
        logits, true = (torch.cat([own[at][side] for own in terms]).double() for side in (0, 1))

        def loss(by: NDArray[np.float64], logits: Tensor = logits, true: Tensor = true) -> float:
            fit = binary_cross_entropy_with_logits(logits * by[0] + by[1], true, reduction="sum")
            return float(fit + _PULL * np.square(by - [1, 0]).sum())

        values.copy_(torch.from_numpy(minimize(loss, [1.0, 0.0]).x.round(2)))


def _terms(found: Logits, example: Example) -> list[tuple[Tensor, Tensor]]:
    """The logits that count, with their labels. Answers are learned on the true questions alone."""
    labelled, gold = example.labelled, example.gold
    pairs = gold.question[:, None] & (example.inputs["candidates"] != NEVER)
    counting = labelled, gold.question, gold.question, pairs, pairs, labelled
    return [
        (logits[counts], true[counts].float())
        for logits, true, counts in zip(found, gold, counting, strict=False)
    ]


def _loss(found: Logits, example: Example) -> Tensor:
    total = -_BEST_WEIGHT * found.best.log_softmax(1)[example.gold.best].sum()
    for weight, (logits, true) in zip(_WEIGHTS, _terms(found, example), strict=True):
        total = total + weight * binary_cross_entropy_with_logits(logits, true, reduction="sum")
    return total
