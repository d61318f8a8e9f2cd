"""Time `Stream.add` for each written message of labelled logs, and score its links against `link`.

python benchmarks/stream_speed.py LABELLED... [--models fast default]

The scores are pooled over all the inputs.
"""

import argparse
import os
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does

import numpy as np
from common import print_table

import replygraph
from replygraph.messages import without_links

_SCORES = {"link_f": "Link F", "parent_accuracy": "Parents", "one_to_one": "One-to-one"}


def row(labelled: list[str], name: str) -> list[str]:
    model = replygraph.load_model(name)
    stream = replygraph.Stream(model=model)
    linked, seconds = [], []
    for message in [without_links(each) for each in replygraph.read(labelled)]:
        started = time.perf_counter()
        linked.append(stream.add(message))
        if message.kind != "system":
            seconds.append(time.perf_counter() - started)
    live = replygraph.evaluate(labelled, predictions=linked)["scores"]
    batch = replygraph.evaluate(labelled, model=model)["scores"]
    times = 1000 * np.percentile(seconds, [50, 99])
    scores = [each[key] for key in _SCORES for each in (live, batch)]
    return [f"`{name}`", *(f"{cell:.1f}" for cell in (*times, *scores))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument(
        "labelled", nargs="+", help="a folder of the IRC corpus, or any labelled input"
    )
    parser.add_argument("--models", nargs="+", default=["fast", "default"])
    arguments = parser.parse_args()
    times = ["Median ms", "99th percentile"]
    header = ["Model", *times, *(cell for name in _SCORES.values() for cell in (name, "Of `link`"))]
    print_table(header, (row(arguments.labelled, name) for name in arguments.models))


if __name__ == "__main__":
    main()
