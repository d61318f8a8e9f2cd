"""Time `replygraph link` and each of its stages.

    python benchmarks/link_speed.py FOLDER_OF_LOGS [--messages 100000] [--masked DIR | --no-masked]

Without `--masked`, a masked transformer is trained on one log for one epoch, which needs the
`train` extra. Its weights do not bear on its speed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does

from common import measure, print_table, write_archive

import replygraph
from replygraph.linking.channel import link_channel
from replygraph.runtime import at_most_threads
from replygraph.writers.jsonl import lines_of

STAGES = ("read", "features", "network", "encoder", "decode", "write")
MODELS = ("fast", "default")
_SAMPLE = 3520  # messages for the stages
_MASKED_SAMPLE = 2000
_SHORT_LOG, _SHORT_RUNS = 100, 9


class _Run(NamedTuple):
    title: str
    model: str | Path
    file: Path
    size: int


def end_to_end(runs: Sequence[_Run], output: Path, rounds: int) -> Iterator[list[str]]:
    """Medians. All take turns, so that a slow spell of the machine does not fall on one alone."""
    costs = [
        [measure("link", run.file, "--model", run.model, "-o", output) for run in runs]
        for _ in range(rounds)
    ]
    for run, own in zip(runs, zip(*costs, strict=True), strict=True):
        speed = run.size / statistics.median(cost.seconds for cost in own)
        peak = max(cost.megabytes for cost in own)
        yield [f"`{run.title}`", f"{run.size:,}", f"{speed:,.0f}", f"{peak:,.0f}"]


def stage_microseconds(file: Path, name: str) -> list[float]:
    """The time that each stage takes for a message, on one thread.

    Stages have no public names, so this wraps the model's own parts. A stage's time leaves out
    that of the stages inside it.
    """
    spent: Counter[str] = Counter()

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **options: Any) -> Any:
            started, inside = time.perf_counter(), spent.total()
            result = function(*arguments, **options)
            spent[stage] += time.perf_counter() - started - (spent.total() - inside)
            return result

        return run

    model: Any = replygraph.load_model(name)
    if matcher := model.matcher:
        model.matcher = SimpleNamespace(read=timed("encoder", matcher.read))
    model.network = timed("network", model.network)
    model.score_all = timed("features", model.score_all)
    with at_most_threads(1):
        messages = timed("read", list)(replygraph.read(file))
        linked = timed("decode", link_channel)(messages, model)
        timed("write", lines_of)(linked)
    return [1e6 * spent[stage] / len(messages) for stage in STAGES]


def short_log_seconds(file: Path, model: str) -> float:
    command = [sys.executable, "-m", "replygraph", "link", str(file), "--model", model]
    times = []
    for _ in range(_SHORT_RUNS):
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def trained_masked(logs: str, folder: Path) -> Path:
    log = min(Path(logs).rglob("*.annotation.txt"), key=lambda file: file.stat().st_size)
    source = log.with_name(log.name.replace("annotation", "raw"))
    options = ["--architecture", "masked-transformer", "--freeze-encoder", "--epochs", "1"]
    measure("train", source, *options, "-o", folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("logs", help="a folder of the IRC corpus, or any one input")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--masked", type=Path, help="a masked-transformer's folder")
    parser.add_argument("--no-masked", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def archive(size: int) -> Path:
            file = folder / f"{size}.jsonl"
            write_archive(arguments.logs, size, file)
            return file

        whole = archive(arguments.messages)
        runs = [_Run(model, model, whole, arguments.messages) for model in MODELS]
        if not arguments.no_masked:
            masked = arguments.masked or trained_masked(arguments.logs, folder / "masked")
            runs.append(_Run("masked-transformer", masked, archive(_MASKED_SAMPLE), _MASKED_SAMPLE))
        header = ["", "Messages", "A second", "Peak MB"]
        print_table(header, end_to_end(runs, folder / "out", arguments.rounds))
        sample = archive(min(_SAMPLE, arguments.messages))
        print_table(
            ["µs for a message", *map(str.capitalize, STAGES)],
            (
                [f"`{m}`", *(f"{each:,.0f}" for each in stage_microseconds(sample, m))]
                for m in MODELS
            ),
        )
        short = archive(_SHORT_LOG)
        print_table(
            [f"{_SHORT_LOG} messages", "Seconds"],
            ([f"`{model}`", f"{short_log_seconds(short, model):.2f}"] for model in MODELS),
        )


if __name__ == "__main__":
    main()
