"""Each comparison system fits a tiny set, and its parts do what its paper says."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import THEMES, interleaved, themed_instances
from manual import blocks
from tiny_bert import save_tiny_bert

import replygraph
from experiments.ji import systems as ji_systems
from experiments.ji.systems import CMV, choices_of, distinct_lines, neural
from experiments.systems.system import downsampled, score, train
from experiments.systems.words import learn_words, read_glove
from experiments.zhu.choices import Windows
from experiments.zhu.networks import FirstToken, PairBert
from experiments.zhu.systems import REDDIT, UBUNTU, Linker
from replygraph.evaluation.labels import from_messages
from replygraph.evaluation.metrics import pooled_scores, rank_scores
from replygraph.instances import Instance
from replygraph.models.masked_transformer.train.encoder import load_encoder
from replygraph.progress import Progress

TALK = [
    ("ann", "how long for pasta ?", []),
    ("bob", "who is the keeper ?", []),
    ("cy", "pasta takes ten minutes", ["0"]),
    ("dee", "the keeper is lee", ["1"]),
    ("ann", "thanks for the minutes", ["2"]),
    ("bob", "lee is great", ["3"]),
]
POST = [("ann", "ask me about pasta or the keeper", []), *((a, t, p or ["-1"]) for a, t, p in TALK)]
INSTANCES = [
    Instance(**each | {"candidates": tuple(each["candidates"])}) for each in themed_instances(200)
]
ARRAYS = ("responses", "candidates", "gold", "features")
LINKERS = {
    f"{title} on {name}": system
    for name, systems in (("Ubuntu", UBUNTU), ("Reddit", REDDIT))
    for title, system in systems.items()
    if isinstance(system, Linker)
}


def channel(lines, first_id=0):
    records = [
        {"id": str(number), "author": author, "text": text, "reply_to": parents}
        for number, (author, text, parents) in enumerate(lines, start=first_id)
    ]
    return from_messages(list(replygraph.read(records)))


@pytest.fixture(scope="module")
def words():
    return learn_words([text for _, text, _ in POST] * 3 + distinct_lines(INSTANCES))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    known = sorted({word for author, text, _ in POST for word in (author, *text.split())})
    folder = tmp_path_factory.mktemp("bert")
    return str(save_tiny_bert(folder, known, num_hidden_layers=2, initializer_range=0.2))


def fitted(system, words, choices, folder, steps):
    """Its own network, loss and optimiser, on the whole set at each step."""
    sizes = {"epochs": 1, "share": 1.0, "batch": len(choices.teaching_items())}
    repeated = {name: np.concatenate([getattr(choices, name)] * steps) for name in ARRAYS}
    short, items = replace(system, **sizes), replace(choices, **repeated)
    return train(short, words, items, choices, folder / "state", Progress(False))


def link_f_when_fitted(system, words, folder):
    if system.optimiser == "adamw":  # few steps need a high rate
        system = replace(system, learning_rate=5e-3)
    talk = channel(POST, -1) if system.structure == "tree" else channel(TALK)
    windows = Windows([talk], system.window_spec())
    network = fitted(system, words, windows.choices(), folder, 120)
    scores = score(network, windows.choices())
    return pooled_scores(windows.counts(scores))["link_f"]


@pytest.mark.parametrize("name", LINKERS)
def test_a_linker_fits_a_tiny_conversation(name, words, bert, tmp_path):
    system = LINKERS[name]
    if system.network is PairBert:
        system = replace(system, settings=system.settings | {"limit": 16, "encoder": bert})
    assert link_f_when_fitted(system, words, tmp_path) == 100


@pytest.mark.parametrize("name", neural(CMV))
def test_a_ranker_fits_a_few_instances_whatever_else_is_in_the_batch(name, words, tmp_path):
    short = replace(INSTANCES[0], response="pasta", candidates=("goal", ""), answer=1)
    choices = choices_of([*INSTANCES[:8], short])
    network = fitted(neural(CMV)[name], words, choices, tmp_path, 60)
    scores = score(network, choices)
    assert scores.argmax(axis=1).tolist() == choices.gold.argmax(axis=1).tolist()
    assert score(network, choices_of([short]))[0] == pytest.approx(scores[-1, -2:], abs=1e-3)


@pytest.mark.parametrize("name", ["Decomposable Attention on Ubuntu", "ESIM on Ubuntu"])
def test_padding_does_not_change_the_score_of_a_pair(name, words):
    system = LINKERS[name]
    network = system.network(words, 0, **system.settings)
    torch.nn.init.ones_(network.head.output.weight)
    short = Instance(response="pasta sauce", candidates=("goal",), answer=0)
    beside_longer = score(network, choices_of([short, *INSTANCES[:40]]))[0, -1]
    assert score(network, choices_of([short]))[0, 0] == pytest.approx(beside_longer, 1e-4)


def test_the_unsupervised_rankers_find_the_shared_theme():
    themes = [theme.split() for theme in THEMES.values()]
    common = " ".join(f"the{number}" for number in range(13))
    documents = [" ".join(theme) for theme in themes] * 100 + [common] * 200
    words = learn_words(documents)
    candidates = tuple(" ".join(theme[:5]) for theme in themes)
    instances = [Instance(response=" ".join(t[5:]), candidates=candidates) for t in themes]
    for rank in (ji_systems.embedding_sim(words), ji_systems.lda_disc(words, documents, 10)):
        assert rank_scores(map(rank, instances), range(4))["hits_at_1"] == 100
    assert rank_scores(map(ji_systems.chance, instances), range(4))["hits_at_1"] == 25


def test_the_last_layer_for_one_token_gives_berts_own_vector(bert):
    model = load_encoder(bert, "cls", 16).model
    ids = torch.tensor([[2, 7, 3, 9, 3], [2, 8, 3, 3, 0]])
    real, sides = (ids > 0).long(), torch.tensor([[0, 0, 0, 1, 1]] * 2)
    whole = model(input_ids=ids, attention_mask=real, token_type_ids=sides)[0][:, 0]
    torch.testing.assert_close(FirstToken(copy.deepcopy(model))(ids, real, sides), whole)


def test_bert_in_eight_bits_scores_as_it_does_in_torch(words, bert):
    torch.manual_seed(0)
    system = LINKERS["BERT on Ubuntu"]
    network = PairBert(words, 0, 16, bert, layers=2).eval()
    torch.nn.init.normal_(network.head.output.weight)
    choices = Windows([channel(TALK)], system.window_spec()).choices()
    exact, quick = (score(f, choices)[choices.real] for f in (network, network.finished()))
    assert np.corrcoef(exact, quick)[0, 1] > 0.98


def test_downsampling_keeps_each_parent_and_as_many_others():
    gold = np.array([[0, 0, 1, 0, 0], [0, 1, 0, 1, 0]], bool)
    real = np.array([[0, 1, 1, 1, 1], [1, 1, 1, 1, 1]], bool)
    random = np.random.default_rng(0)
    draws = np.array([downsampled(gold, real, random) for _ in range(30)])
    assert (draws.sum(axis=2) == [2, 4]).all()
    assert draws[:, gold].all()
    assert (draws.any(axis=0) == real).all()


def test_scores_that_favour_the_latest_message_count_as_the_rule_previous_does():
    records = interleaved(60)
    records.insert(9, {"channel": "shop", "id": "j", "kind": "system", "text": "x", "reply_to": []})
    windows = Windows([from_messages(list(replygraph.read(records)))], UBUNTU["ESIM"].window_spec())
    candidates = windows.choices().candidates.astype(float)
    candidates[:, -1] = -0.5  # itself, only where there is no other
    ours = pooled_scores(windows.counts(candidates))
    theirs = replygraph.evaluate(records, model="previous")["scores"]
    for name in ("link_f", "one_to_one", "conversation_f"):
        assert ours[name] == pytest.approx(theirs[name], abs=1e-3)


def test_a_long_trees_candidates_are_the_post_and_the_latest():
    tree = channel([("a", "x", [str(n - 1)] if n else []) for n in range(20)])
    candidates = Windows([tree], REDDIT["ESIM"].window_spec()).choices().candidates
    assert candidates[0].tolist() == [-1] * 14 + [0]
    assert candidates[-1].tolist() == [0, *range(5, 19)]


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_a_glove_file_gives_the_vectors_of_the_words_in_use(header, tmp_path):
    (file := tmp_path / "glove.txt").write_text(f"{header}the 1 2\n. . . 0 0\nelse 5 6\ncat 3 4\n")
    words = read_glove(file, ["The cat purrs."])
    assert dict(zip(words.lexicon.words, words.known_vectors.tolist(), strict=True)) == {
        "the": [1, 2],
        "cat": [3, 4],
    }
    (ids,) = words.ids(["purrs cat purrs hisses"], 9).tolist()
    assert ids[0] == ids[2] != ids[3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("the 1 2\ncat 3\n", "line 2: expected a word and 2 numbers"),
        ("the 1 2\ncat x y\n", "line 2: expected a word and 2 numbers"),
        ("dog 1 2\n", "it has no word of the training text"),
    ],
)
def test_a_faulty_glove_file_is_refused_with_its_cause(content, cause, tmp_path):
    (file := tmp_path / "glove.txt").write_text(content)
    with pytest.raises(replygraph.ReplyGraphError, match=cause):
        read_glove(file, ["the cat"])


def test_the_system_that_the_manual_adds_fits_a_tiny_conversation(words, tmp_path):
    names = {}
    exec(*blocks("docs/research/comparison.md", "python"), names)
    assert link_f_when_fitted(names["system"], words, tmp_path) == 100
