"""Make a busy group where nobody uses names out of the training logs of #ubuntu.

Such groups are the hardest to link, and no training set is one. In #ubuntu people name whom they
answer, so a model links it well. The links are made with the names in view, and then the names are
taken out: a network that learns these links has to read.

The annotators' links stay. The shipped `fast` links the other lines of each log, which are more
than twice as many, so those are model-labelled.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

import replygraph
from replygraph import Message
from replygraph.evaluation.labels import LabelledChannel, read_labelled
from replygraph.evaluation.predictions import predict
from replygraph.messages import to_record
from replygraph.models.base import Model
from replygraph.models.transcript import transcribe
from replygraph.readers.inputs import Inputs, Selection

_MOST_NAMES = 0.2  # a log keeps up to this share of its names
_SLOWEST = 6  # and is up to this many times as slow
_UNSURE = 30  # the first messages of a log may answer what came before it


def nameless(
    log: LabelledChannel, teacher: Model, random: np.random.Generator
) -> Iterator[Message]:
    """The log's messages, with their links, and with times to the second."""
    guesses = predict(log, teacher).parents
    transcript = transcribe(log.messages, any_script=True, stays_put=True)
    seconds = np.sort(transcript.seconds + random.uniform(0, 60, len(transcript)))
    seconds *= _SLOWEST ** random.random()
    keeps_name = random.random(len(transcript)) < random.uniform(0, _MOST_NAMES)
    for row, line in enumerate(transcript.lines.tolist()):
        message = transcript.messages[row]
        parents = transcript.rows_of(np.array(log.parents[line] or guesses[line])).tolist()
        earlier = tuple(str(parent) for parent in parents if 0 <= parent < row)
        is_known = row >= _UNSURE and (earlier or parents == [row])
        yield replace(
            message,
            id=str(row),
            channel=f"nameless {log.name}",  # or its messages would replace those of the log
            time=round(float(seconds[row])),
            text=message.text if keeps_name[row] else transcript.without_names(row),
            reply_to=earlier if is_known else None,
            meta={},
        )


def write_nameless(data: Path, output: Path) -> Path:
    teacher, random = replygraph.load_model("fast"), np.random.default_rng(0)
    logs = read_labelled(Inputs(data / "irc/ubuntu/train"), Selection())
    records = (to_record(each) for log in logs for each in nameless(log, teacher, random))
    file = output / "ubuntu.nameless.jsonl"
    file.write_bytes(msgspec.json.Encoder().encode_lines(records))
    return file
