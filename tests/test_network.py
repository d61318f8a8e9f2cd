import math

import numpy as np
import pytest
import torch
from helpers import interleaved

from replygraph import read
from replygraph.evaluation.labels import from_messages
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import prepare
from replygraph.models.soft_ancestor.train.structure import Relations, Structure, soft_ancestors
from replygraph.models.soft_ancestor.train.task import partial_label_loss
from replygraph.progress import Progress


def test_soft_ancestors_are_the_inverse_of_i_minus_p():
    replies = torch.rand(40, 40, generator=torch.Generator().manual_seed(0)).softmax(1).tril(-1)
    expected = torch.linalg.inv(torch.eye(40) - replies)
    torch.testing.assert_close(soft_ancestors(replies), expected)


def structure(probabilities):
    """Row i's candidates are i, i - 1, i - 2, ..."""
    rows = torch.arange(len(probabilities))
    candidates = (rows[:, None] - torch.arange(len(probabilities[0]))).clamp(min=0)
    neighbours = torch.zeros(len(rows), 4, dtype=torch.long)
    inputs = {"authors": rows, "addressees": rows, "neighbours": neighbours}
    relations = Relations(inputs, candidates, [])
    return Structure(torch.tensor(probabilities), candidates, relations)


def test_sure_links_give_the_ancestors_and_threads_of_their_tree():
    # 1 and 2 answer 0, 3 answers 1, and 4 starts anew.
    sure = structure([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1], [1, 0, 0]])
    ancestors = [set(np.flatnonzero(row > 0.99)) for row in sure.ancestors.numpy()]
    assert ancestors == [{0}, {0, 1}, {0, 2}, {0, 1, 3}, {4}]
    assert sure.same_thread[3, :5].tolist() == pytest.approx([1, 1, 1, 1, 0], abs=1e-3)


def test_a_sure_reply_shares_its_parents_thread_even_if_that_is_in_doubt():
    doubtful = structure([[1.0, 0], [0.5, 0.5], [0, 1]])
    assert doubtful.same_thread[2, 1] == pytest.approx(1, abs=1e-3)
    assert doubtful.ancestors[2, 0] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("parents", "thread", "likelihood"),
    [
        ([0, 1, 0], [0, 1, 1], 0.3 * 0.5),
        ([0, 1, 1], [0, 0, 0], 0.5),
        ([0, 0, 0], [0, 1, 1], 0.5),
        ([0, 0, 0], [0, 0, 0], 1),
    ],
    ids=["both labels", "two parents", "thread alone", "no label"],
)
def test_the_loss_uses_the_labels_that_a_message_has(parents, thread, likelihood):
    scores = torch.tensor([[0.5, 0.3, 0.2]]).log().requires_grad_()
    masks = (torch.tensor([mask], dtype=torch.bool) for mask in (parents, thread))
    loss = partial_label_loss([scores], *masks, thread_weight=1)
    loss.backward()
    assert loss.item() == pytest.approx(-math.log(likelihood), abs=1e-6)
    assert scores.grad.isfinite().all()


def gold_candidates(messages):
    channel = from_messages(list(read(messages)))
    _, (stretch,) = prepare([channel], Config(), Progress(False))
    example = stretch.example(np.arange(len(messages)))
    return [
        [
            set(candidates[right])
            for candidates, right in zip(example.inputs["candidates"], mask, strict=True)
        ]
        for mask in (example.gold_parents, example.gold_thread)
    ]


def test_thread_labels_alone_mark_the_opener_and_the_earlier_members():
    parents, thread = gold_candidates(
        [{"text": "", "thread": t} for t in ("a", None, "a", "b", "a")]
    )
    assert not any(parents)
    assert thread == [{0}, set(), {0}, {3}, {0, 2}]


def test_a_reply_click_says_nothing_of_threads_or_of_other_messages():
    parents, thread = gold_candidates([{"text": ""}, {"text": ""}, {"text": "", "reply_to": [0]}])
    assert parents == [set(), set(), {0}]
    assert not any(thread)


def test_no_label_reaches_the_networks_inputs():
    def inputs(messages):
        _, (stretch,) = prepare([from_messages(list(read(messages)))], Config(), Progress(False))
        return stretch.example(np.arange(30)).inputs

    labelled = interleaved(30)
    np.testing.assert_equal(inputs(labelled), inputs([{**m, "reply_to": []} for m in labelled]))
