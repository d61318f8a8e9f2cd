"""Train the shipped question model anew, into runs/questions.

    python -m recipes.questions data

`data` holds the sets that the model's card credits.

A line of `recipes/labels/questions/NAME.jsonl` is one unbroken stretch, from the id `first` to the
id `last`, whose first `context` messages have no labels. Each of its `questions` is the place of a
question in the stretch, the places of its answers with the best one first, and those of the
messages that call it solved. A large language model gave these labels. It saw the clicks, and 240
characters of each message.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

import replygraph
from recipes.chat_data import LABELS, SOURCES, split
from replygraph import Message
from replygraph.models.questions.train.run import run
from replygraph.progress import Progress
from replygraph.training.destination import Destination

# `cryptocom` is not here, so that no weight and no calibration comes from it.
DEV = ("meshcore", "meshcore-europe", "pyscript", "qaload")
ZULIP = {"bytecodealliance": "more/bytecodealliance", "zulip": "chat/zulip"}
DATA_NOTES = """
All labels of questions and answers are model-labelled: a large language model read the chat and gave them.

| Chat | Source | Licence |
| --- | --- | --- |
| MeshCore's Discord, in English, Dutch, French, Polish and other languages | github.com/MrAlders0n/meshcore-discord-archive | MIT |
| qaload's Telegram group, in Russian | github.com/qaload/qa_load | Apache-2.0 |
| PyScript's Discord | github.com/pyscript/discord-dump | MIT |
| #ubuntu IRC, from Kummerfeld et al. 2019 | github.com/jkkummerfeld/irc-disentanglement | CC BY 4.0 |
| Gitter, from Shi et al. 2021 | github.com/LiveChat2021/LiveChat | MIT |
| The Bytecode Alliance's Zulip | github.com/bytecodealliance/zulip-archive | Apache-2.0 |
| NCAR's Zulip | github.com/NCAR/zulip-archive | Apache-2.0 |
| Haskell-jp's Slack, in Japanese | github.com/haskell-jp/slack-log | Apache-2.0 |

The licences are those of the repositories. No chat's writers were asked, and this folder holds none of their
messages. The weights are under the MIT licence.

## Where it is weak

- It misses many requests that have no question mark, and takes some rhetorical questions for real ones.
- It tells that a reply has the form of an answer, and not whether it is correct or complete.
- It finds only about half of the questions that were solved.
- Its data is talk about software and radios. No family or social group chat was among it.

`docs/reference/accuracy.md` in the repository has its test scores.
"""  # noqa: E501


def with_questions(stretch: list[Message], labels: dict[str, Any]) -> list[Message]:
    """With the labels in `meta`, as `evaluate` reads them."""
    metas = [dict(message.meta) for message in stretch]
    for meta in metas[labels["context"] :]:
        meta["question"] = False
    for question, answers, solving in labels["questions"]:
        metas[question]["question"] = True
        for key, places in (("answers", answers), ("best_for", answers[:1]), ("solves", solving)):
            for place in places:
                metas[place].setdefault(key, []).append(stretch[question].id)
    return [replace(message, meta=meta) for message, meta in zip(stretch, metas, strict=True)]


def added_stretches(data: Path) -> Iterator[list[Message]]:
    for name in SOURCES:
        runs = groupby(split(name, data)["stretches"], lambda message: message.channel)
        by_first = {stretch[0].id: stretch for stretch in (list(own) for _, own in runs)}
        yield from (with_questions(by_first[each["first"]], each) for each in labels_of(name))
    for name, source in ZULIP.items():
        messages = [
            m for m in replygraph.read(data / f"{source}.train.jsonl.gz") if m.kind != "system"
        ]
        messages.sort(key=lambda message: message.channel or "")
        place = {message.id: at for at, message in enumerate(messages)}
        for each in labels_of(name):
            yield with_questions(messages[place[each["first"]] : place[each["last"]] + 1], each)
    for each in labels_of("ubuntu"):
        log = replygraph.read(data / "irc/ubuntu/train" / each["log"])
        lines = range(int(each["first"]), int(each["last"]) + 1)
        written = [m for m in log if int(str(m.id)) in lines and m.kind != "system"]
        yield with_questions(written, each)


def labels_of(name: str) -> list[dict[str, Any]]:
    lines = (LABELS / "questions" / f"{name}.jsonl").read_bytes()
    return msgspec.json.Decoder().decode_lines(lines)


def stretches_in(files: list[Path]) -> list[list[Message]]:
    runs = (groupby(replygraph.read(file), lambda message: message.channel) for file in files)
    return [list(stretch) for own in runs for _, stretch in own]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    run(
        [*stretches_in(sorted(data.glob("labelled/*.train.jsonl.gz"))), *added_stretches(data)],
        stretches_in([data / "labelled" / f"{name}.dev.jsonl.gz" for name in DEV]),
        Destination(Path("runs/questions")),
        Progress(True),
        command="python -m recipes.questions data",
        data_notes=DATA_NOTES,
    )
