"""Time `Stream.add` and `link --model fast` beside an earlier commit, each with its own weights.

    python benchmarks/beside_release.py FOLDER_OF_LOGS [--release c355c79] [--long-stream 1000000]

The two take turns, so that a slow spell of the machine does not fall on one alone. With
`--long-stream`, it also shows the time and memory of each tenth of one long stream.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from common import measure, print_table, write_archive

_ROOT = Path(__file__).resolve().parent.parent
_NAMES = {
    "median": "median ms",
    "p99": "99th percentile",
    "seconds": "seconds",
    "peak": "peak MB",
}


def stream_figures(file: Path, model: str, count: int, source: Path) -> dict[str, Any]:
    command = [sys.executable, _ROOT / "benchmarks" / "stream_timer.py", file, model, str(count)]
    variables = os.environ | {"PYTHONPATH": str(source)}
    return json.loads(subprocess.check_output(command, env=variables))


def link_figures(file: Path, source: Path) -> dict[str, Any]:
    output, variables = file.with_name("linked.jsonl"), os.environ | {"PYTHONPATH": str(source)}
    cost = measure("link", file, "--model", "fast", "-o", output, variables=variables)
    return {"seconds": cost.seconds, "peak": cost.megabytes}


def compared(
    title: str, run: Callable[[Path], dict[str, Any]], sources: Sequence[Path], rounds: int
) -> Iterator[list[str]]:
    results = [[run(source) for source in sources] for _ in range(rounds)]
    for key in (key for key in _NAMES if key in results[0][0]):
        old, new = (median(each[key] for each in own) for own in zip(*results, strict=True))
        yield [f"{title}, {_NAMES[key]}", f"{old:,.1f}", f"{new:,.1f}", f"{new / old:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("logs", help="a folder of the IRC corpus, or any one input")
    parser.add_argument("--release", default="c355c79")
    parser.add_argument("--messages", type=int, default=100_000, help="for `link`")
    parser.add_argument("--streamed", type=int, default=2000)
    parser.add_argument("--models", nargs="*", default=["fast", "default"], help="to stream with")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--long-stream", type=int, default=0, help="messages, with `fast`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        packed = subprocess.check_output(["git", "archive", options.release, "src"], cwd=_ROOT)
        subprocess.run(["tar", "-x"], input=packed, cwd=folder, check=True)
        sources = [folder / "src", _ROOT / "src"]
        for source in sources:  # as an install has them
            compileall.compile_dir(source, quiet=1)
        streamed, linked = folder / "streamed.jsonl", folder / "messages.jsonl"
        write_archive(options.logs, max(options.streamed, options.long_stream), streamed)
        runs = {
            f"`Stream.add`, `{model}`": partial(stream_figures, streamed, model, options.streamed)
            for model in options.models
        }
        if options.messages:
            write_archive(options.logs, options.messages, linked)
            runs[f"`link`, `fast`, {options.messages:,} messages"] = partial(link_figures, linked)
        print_table(
            ["", f"`{options.release}`", "Now", "Ratio"],
            (
                row
                for title in runs
                for row in compared(title, runs[title], sources, options.rounds)
            ),
        )
        if options.long_stream:
            tenths = stream_figures(streamed, "fast", options.long_stream, sources[1])["tenths"]
            print_table(
                ["Messages so far", "Seconds for this tenth", "MB"],
                (
                    [f"{at * (options.long_stream // 10):,}", f"{seconds:,.1f}", f"{size:,.0f}"]
                    for at, (seconds, size) in enumerate(tenths, start=1)
                ),
            )


if __name__ == "__main__":
    main()
