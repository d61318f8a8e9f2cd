"""Recording what the networks are fed, and comparing results with the files in `golden`."""

import json
import re
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import replygraph

GOLDEN = Path(__file__).parent / "golden"
_DECIMAL = re.compile(r"(-?\d+\.\d+(?:e-?\d+)?)")


class Golden:
    """The expected results. With `update`, each is rewritten before it is compared."""

    def __init__(self, *, update):
        self._update = update

    def expected(self, name, text):
        file = GOLDEN / name
        if self._update:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        return file.read_bytes().decode()

    def same_text(self, name, text):
        assert text == self.expected(name, text)

    def same_but_for_rounding(self, name, text, tolerance):
        ours, theirs = _DECIMAL.split(text), _DECIMAL.split(self.expected(name, text))
        assert ours[::2] == theirs[::2]
        numbers = [list(map(float, each[1::2])) for each in (ours, theirs)]
        assert numbers[0] == pytest.approx(numbers[1], abs=tolerance)

    def table(self, name, rows):
        """The expected rows. They are stored one to a line, so that a diff names what changed."""
        lines = (f"{json.dumps(key)}: {json.dumps(row)}" for key, row in rows.items())
        return json.loads(self.expected(name, "{\n" + ",\n".join(lines) + "\n}\n"))

    def same_table(self, name, rows, **tolerance):
        expected = self.table(name, rows)
        changed = [
            key
            for key in expected | rows
            if key not in expected or rows.get(key) != pytest.approx(expected[key], **tolerance)
        ]
        details = (f"\n{key}: {rows.get(key)}, not {expected.get(key)}" for key in changed[:10])
        assert not changed, f"{name} differs in {', '.join(changed)}{''.join(details)}"


@cache
def _noise(*shape):
    """Between -1 and 1, from integers alone, so that every machine and NumPy gives the same."""
    state = np.arange(1, np.prod(shape) + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((state >> np.uint64(48)) / 2**15 - 1).reshape(shape)


@contextmanager
def recording():
    """Gives a list of the inputs of each run of a network, and stands in for the sentence encoder.

    The int8 encoder's output depends on the CPU. With a fixed vector for each subword in its place,
    all that is worked out from that output can be held to a tight tolerance.
    """
    from onnxruntime import InferenceSession  # after replygraph, which turns its telemetry off

    feeds, run = [], InferenceSession.run

    def record(session, outputs, feed, *options):
        feeds.append({name: np.array(array) for name, array in feed.items()})
        if "input_ids" in feed:
            return [_noise(1009, 384)[feed["input_ids"] % 1009].astype(np.float32)]
        return run(session, outputs, feed, *options)

    with mock.patch.object(InferenceSession, "run", record):
        yield feeds


def shipped_folder(name):
    (config,) = Path(replygraph.__file__).parent.rglob(f"{name}/config.json")
    return config.parent


def feature_names(folder):
    """For each input of a network that has named columns, those names."""
    features = json.loads((folder / "config.json").read_text("utf-8"))["features"]
    if "extras" in features:
        return {"features": features["extras"]["features"]}
    if "message_features" in features:
        return {name: features[name] for name in ("message_features", "pair_features")}
    return {"features": features["pair_features"]}


def columns(feeds, names):
    """Each named column, and each other input, with an array for each run that it was fed to."""
    found = defaultdict(list)
    for feed in feeds:
        for key, array in feed.items():
            if key not in names:
                found[key].append(array.ravel())
                continue
            table = array.reshape(-1, array.shape[-1]).T
            for name, column in zip(names[key], table, strict=True):
                found[f"{key}/{name}"].append(column)
    return dict(sorted(found.items()))


def summary(runs):
    """The mean, and two sums in which each value has a weight for its place in its run.

    The order of the runs does not count, since threads share them.
    """
    values = np.concatenate(runs, dtype=np.float64)
    weights = np.concatenate([_noise(2**19, 2)[: len(run)] for run in runs])
    return [round(float(each), 4) + 0.0 for each in (values.mean(), *values @ weights)]
