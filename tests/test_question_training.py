"""The question model's candidates, and training one."""

import random
from dataclasses import replace

import numpy as np
from safetensors.torch import load_file

from replygraph import Message
from replygraph.arrays import NEVER
from replygraph.encoders import TokenTable
from replygraph.models.folder import ModelFolder
from replygraph.models.questions import features, inference
from replygraph.models.questions.train import run, task
from replygraph.models.questions.train.network import QuestionNetwork
from replygraph.models.registry import model_path
from replygraph.progress import Progress
from replygraph.training.destination import Destination


def test_candidates_are_the_replies_however_far_and_what_follows_in_the_channel():
    messages = [Message(channel="a", id=str(n), text="", reply_to=()) for n in range(40)]
    messages[30] = replace(messages[30], reply_to=("1",))
    messages[35] = replace(messages[35], reply_to=("30",))
    messages += [Message(channel="b", id="0", text="", reply_to=("38",))]
    candidates = features.choose_candidates(features.Chat(messages))
    found = [[later for later in row if later != NEVER] for row in candidates.tolist()]
    assert found[1] == [2, 3, 4, 5, 6, 7, 30, 35]
    assert found[38:] == [[39], [], []]


def stretch(seed):
    """A question is one about pears, and "use a ladder" answers it. No question mark tells."""
    draw, messages = random.Random(seed), []
    for n in range(0, 40, 2):
        asks, answers = draw.random() < 0.6, draw.random() < 0.5
        about = {"question": False} | ({"best_for": [str(n)]} if asks and answers else {})
        first = {"text": "pears" if asks else "rain", "reply_to": (), "meta": {"question": asks}}
        second = {"text": "use a ladder" if answers else "oh", "reply_to": (str(n),), "meta": about}
        messages += [
            Message(channel="orchard", id=str(n + at), author=f"u{n + at}", **each)
            for at, each in enumerate((first, second))
        ]
    return messages


def test_a_model_learns_from_labels_and_its_folder_gives_what_torch_gives(tmp_path):
    schedule = replace(run.SCHEDULE, epochs=8, least_epochs=8, averaging=0.5)
    train, dev = list(map(stretch, range(8))), [stretch(8)]
    notes = {"command": "train it", "data_notes": "An orchard."}
    run.run(train, dev, Destination(tmp_path), Progress(False), schedule=schedule, **notes)
    folder, fast = ModelFolder(tmp_path), ModelFolder(model_path("fast"))
    model = inference.load(folder, fast)
    scores = task.dev_scores(model, [stretch(9)])
    assert min(scores["question_f"], scores["pair_f"], scores["unanswered_f"]) > 90

    table = TokenTable(fast.read("tokenizer.json"), fast.read("tokens.safetensors"))
    network = QuestionNetwork(table.width, *map(len, folder.config.features.values())).eval()
    network.load_state_dict(load_file(tmp_path / "weights.safetensors"))
    for messages in (stretch(9), stretch(9)[:1]):
        found = zip(model(messages), task.torch_model(network, table)(messages), strict=True)
        for exported, trained in found:
            np.testing.assert_allclose(exported, trained, atol=1e-4)
