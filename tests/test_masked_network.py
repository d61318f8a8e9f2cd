import itertools
import math

import numpy as np
import pytest
import torch

from replygraph import Message
from replygraph.arrays import NEVER
from replygraph.evaluation.labels import from_messages
from replygraph.models.masked_transformer.inference import Passage, search
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.masked_transformer.train.data import (
    encode_stretches,
    find_links,
    sampled_structures,
    to_device,
    training_stretches,
)
from replygraph.models.masked_transformer.train.network import (
    build_network,
    link_loss,
    rank_loss,
)
from replygraph.models.masked_transformer.windows import Conversation, padded, window_inputs

FIGURE_3 = [(), (0,), (0,), (1,)]


def untrained(structure="tree", **settings):
    config = MaskedConfig(**{"width": 16, "inner_width": 16} | settings).for_structure(structure)
    torch.manual_seed(0)
    return build_network(config, 8).eval(), config.window_spec()


def passage(spec, size, seed=0, known=None, threads=None):
    conversation = Conversation([Message(text=f"word{n % 3}") for n in range(size)], spec)
    embeddings = np.random.default_rng(seed).normal(size=(size, 8)).astype(np.float32)
    parents = known or [()] * size
    targets = [row for row in range(size) if not parents[row]]
    return Passage(conversation, targets, parents, np.arange(size), embeddings, threads)


@torch.no_grad()
def logits(network, window, embeddings, length=None):
    length = length or len(window.rows)
    inputs = window_inputs([window], length) | {
        "vectors": padded([embeddings[window.rows]], length)
    }
    return network(**to_device(inputs, network))[0][0, -len(window.rows) :].numpy()


def test_the_default_network_has_the_papers_size():
    network = build_network(MaskedConfig().for_structure("tree"), 384)
    assert [layer.inner[0].weight.shape for layer in network.layers] == [(1024, 300)] * 4
    assert network.output.weight.shape == (1, 300)


@pytest.mark.parametrize("changed", range(5))
def test_an_output_depends_on_what_its_row_of_the_mask_shows_and_on_nothing_else(changed):
    network, spec = untrained()
    source = passage(spec, 5)
    window, other = source.conversation.window(4, FIGURE_3), source.embeddings.copy()
    other[changed] *= -1
    moved = logits(network, window, source.embeddings) != logits(network, window, other)
    assert moved.tolist() == window.mask[:, changed].tolist()


@pytest.mark.parametrize("settings", [{}, {"mask": "none"}, {"siamese": True}, {"features": True}])
def test_padding_changes_nothing(settings):
    network, spec = untrained(**settings)
    source = passage(spec, 5)
    window = source.conversation.window(4, FIGURE_3)
    np.testing.assert_allclose(
        logits(network, window, source.embeddings),
        logits(network, window, source.embeddings, 9),
        atol=1e-5,
    )


def test_without_positions_the_order_of_two_siblings_does_not_matter():
    for positions in (False, True):
        network, spec = untrained(positions=positions)
        source = passage(spec, 4)
        window = source.conversation.window(3, FIGURE_3)
        swapped = logits(network, window, source.embeddings[[0, 2, 1, 3]])[[0, 2, 1, 3]]
        assert (
            np.allclose(logits(network, window, source.embeddings), swapped, atol=1e-5) != positions
        )


def test_the_losses_are_equations_1_and_2():
    scores = torch.tensor([[9.0, 1.0, 2.0, 3.0]])
    real = torch.tensor([[False, True, True, True]])
    gold = torch.tensor([[False, True, False, False]])
    assert rank_loss(scores, gold, real) == pytest.approx(math.log(1 + math.e))
    gold[0, 3] = True  # a second parent, which is the target itself
    expected = sum(math.log(1 + math.exp(t)) for t in (-1, 2, -3))
    assert link_loss(scores, gold, real) == pytest.approx(expected)


def probabilities_given(network, source, structure, target):
    scores = logits(network, source.conversation.window(target, structure), source.embeddings)[:-1]
    return np.exp(scores) / np.exp(scores).sum()


@pytest.mark.parametrize("siamese", [False, True])
def test_greedy_decoding_builds_each_mask_from_its_own_earlier_links(siamese):
    """Within one window, the siamese network's kept states also equal a fresh reading."""
    network, spec = untrained(siamese=siamese)
    sources = [passage(spec, size, seed=size) for size in (1, 4, 12)]
    for source, links in zip(sources, find_links(network, sources), strict=True):
        structure = [(link.parent,) for link in links]
        assert structure[0] == (0,)
        for link in links[1:]:
            expected = probabilities_given(network, source, structure, link.target)
            np.testing.assert_allclose(link.probabilities, expected, atol=1e-5)
            assert link.parent == expected.argmax()


@pytest.mark.parametrize("siamese", [False, True])
def test_a_wide_beam_finds_the_likeliest_of_all_trees_where_greedy_does_not(siamese):
    network, spec = untrained(siamese=siamese, positions=False)
    network.output.weight.data *= 6
    trees = [[(0,), *((p,) for p in tree)] for tree in itertools.product(*map(range, range(1, 5)))]
    greedy_missed = 0
    for source in (passage(spec, 5, seed) for seed in range(12)):

        def likelihood(tree, source=source):
            return math.prod(
                probabilities_given(network, source, tree, row)[tree[row][0]] for row in range(1, 5)
            )

        best = max(trees, key=likelihood)
        greedy, wide = (
            [(link.parent,) for link in find_links(network, [source], beam)[0]] for beam in (1, 24)
        )
        assert wide == best
        greedy_missed += greedy != best
    assert greedy_missed


def test_the_siamese_network_reads_only_two_messages_for_each_target():
    network, spec = untrained("chat", siamese=True)
    read = []
    network.text.register_forward_hook(lambda _, inputs, __: read.append(inputs[0].shape[1]))
    find_links(network, [passage(spec, 60)])
    assert read == [1] + [2] * 59


def test_a_given_link_shapes_later_masks_and_a_given_thread_limits_the_candidates():
    _, spec = untrained("chat")
    masks = []

    def latest(inputs):
        masks.append(inputs["mask"][0])
        return [np.where(inputs["places"] == inputs["places"].max(), -9, inputs["places"])]

    known = [(0,), (), (), (0,), (), ()]
    threads = np.array([7, NEVER, 8, 7, NEVER, 8])
    (links,) = search([passage(spec, 6, known=known, threads=threads)], latest)
    assert [(link.target, link.parent) for link in links] == [(1, 0), (2, 2), (4, 3), (5, 2)]
    assert np.flatnonzero(masks[-1][4]).tolist() == [0, 3, 4, 5]


def test_scheduled_sampling_swaps_a_share_of_the_gold_links_for_the_networks_own():
    network, spec = untrained()
    chain = [Message(id=str(n), text="", reply_to=(str(n - 1),) if n else ()) for n in range(16)]
    stretches = training_stretches([from_messages(chain)], spec, "data")
    (encoded,) = encode_stretches(stretches, lambda texts: torch.randn(len(texts), 8))
    gold = encoded.stretch.gold
    own = [
        (link.parent,) for link in find_links(network, [encoded.passage(range(16), [()] * 16)])[0]
    ]
    none, some, every = (
        sampled_structures(network, [encoded], share, np.random.default_rng(0))[0]
        for share in (0, 0.5, 1)
    )
    assert (none, every) == (gold, own)
    assert some not in (gold, own)
