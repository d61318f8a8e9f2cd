import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replygraph import Message
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.masked_transformer.windows import (
    Conversation,
    ancestor_mask,
    prune_leaves,
    temporal_mask,
)

# Figure 3 of the paper, from 0: 2 and 3 answer 1, 4 answers 2, and 5 is the target.
FIGURE_3 = [(), (0,), (0,), (1,)]


def seen(mask):
    return [{int(column) + 1 for column in np.flatnonzero(row)} for row in mask]


def conversation(size, structure, **settings):
    spec = MaskedConfig(**settings).for_structure(structure).window_spec()
    return Conversation([Message(text=str(n), author="ann") for n in range(size)], spec)


@st.composite
def trees(draw):
    size = draw(st.integers(1, 40))
    return [(draw(st.integers(0, child - 1)),) if child else () for child in range(size)]


def test_the_ancestor_mask_is_that_of_the_papers_figure():
    assert seen(ancestor_mask(FIGURE_3)) == [{1, 5}, {1, 2, 5}, {1, 3, 5}, {1, 2, 4, 5}, {5}]


def test_at_depth_one_a_message_sees_its_parent_but_not_its_grandparent():
    assert seen(ancestor_mask(FIGURE_3, 1)) == [{1, 5}, {1, 2, 5}, {1, 3, 5}, {2, 4, 5}, {5}]


def test_with_several_parents_the_shortest_path_counts_and_a_self_link_adds_nothing():
    parents = [(0,), (1,), (0,), (2, 1), (3, 0)]
    assert seen(ancestor_mask(parents))[1:5] == [
        {2, 6},
        {1, 3, 6},
        {1, 2, 3, 4, 6},
        set(range(1, 7)),
    ]
    assert seen(ancestor_mask(parents, 1))[4] == {1, 4, 5, 6}


@given(trees(), st.none() | st.integers(1, 5))
def test_the_ancestor_mask_equals_a_walk_up_the_tree(tree, depth):
    for child, row in enumerate(seen(ancestor_mask(tree, depth))[:-1]):
        path = [child]
        while tree[path[-1]] and (depth is None or len(path) <= depth):
            path.append(tree[path[-1]][0])
        assert row == {place + 1 for place in path} | {len(tree) + 1}


def test_the_temporal_mask_shows_the_latest_messages_and_the_target():
    assert seen(temporal_mask(5, 1)) == [{1, 5}, {1, 2, 5}, {2, 3, 5}, {3, 4, 5}, {5}]
    assert seen(temporal_mask(4)) == [{1, 4}, {1, 2, 4}, {1, 2, 3, 4}, {4}]


@pytest.mark.parametrize(
    ("settings", "fourth"),
    [
        ({}, {1, 2, 4, 5}),
        ({"mask": "none"}, {1, 2, 3, 4, 5}),
        ({"mask_depth": 1}, {2, 4, 5}),
        ({"mask": "temporal", "mask_depth": 2}, {2, 3, 4, 5}),
        ({"siamese": True}, {1, 2, 4}),
    ],
)
def test_each_setting_reaches_the_window(settings, fourth):
    assert seen(conversation(5, "tree", **settings).window(4, FIGURE_3).mask)[3] == fourth


def test_a_chat_window_is_the_latest_forty_and_ignores_parents_before_it():
    chain = [(max(row - 1, 0),) for row in range(100)]
    window = conversation(100, "chat").window(99, chain)
    assert window.rows.tolist() == list(range(60, 100))
    assert seen(window.mask)[:2] == [{1, 40}, {1, 2, 40}]


def test_the_oldest_leaves_are_pruned_first():
    tree = dict(enumerate([(), (0,), (0,), (1,), (0,), (3,)]))
    assert prune_leaves(tree, 5, {0}) == [0, 1, 3, 4, 5]
    assert prune_leaves(tree, 3, {0}) == [0, 1, 3]


@given(trees(), st.integers(1, 16), st.integers(0, 9))
def test_pruning_leaves_a_tree_of_the_size_asked_for(tree, size, seed):
    kept = prune_leaves(dict(enumerate(tree)), size, {0}, np.random.default_rng(seed))
    assert len(kept) == min(size, len(tree))
    assert kept[0] == 0
    assert all(tree[child][0] in kept for child in kept[1:])


@given(trees())
def test_a_training_window_has_the_opening_post_the_gold_parent_and_the_target(tree):
    target = len(tree) - 1
    window = conversation(len(tree), "tree").window(target, tree, tree[target])
    assert len(window.rows) == min(len(tree), 16)
    assert {0, *tree[target], target} <= set(window.rows.tolist())


def test_a_long_branch_does_not_crowd_the_latest_messages_out():
    tree = [(max(row - 1, 0),) for row in range(30)] + [(0,)] * 5 + [(29,)]
    assert conversation(37, "tree").rows(36, tree) == [0, *range(22, 37)]


def test_a_chain_deeper_than_the_window_keeps_its_opening_post_and_its_end():
    chain = [(max(row - 1, 0),) for row in range(30)]
    window = conversation(30, "tree").window(29, chain)
    assert window.rows.tolist() == [0, *range(15, 30)]
    assert window.mask[-2].all()


def test_the_nick_is_in_the_text_only_of_a_chat_without_features():
    assert conversation(1, "chat", features=False).texts(np.array([0])) == ["<ann> 0"]
    assert conversation(1, "chat").texts(np.array([0])) == ["0"]
    assert conversation(1, "tree").texts(np.array([0])) == ["0"]
