"""What the benchmarks share: an archive of real messages, and the cost of a command."""

import json
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import psutil

import replygraph
from replygraph import Message
from replygraph.times import elapsed_seconds, normalise_time

_START = 1_500_000_000
_BETWEEN_LOGS = 600  # seconds


def written_logs(source: str) -> Iterator[list[Message]]:
    """The messages of each log, without the system lines, which cost almost nothing."""
    for log in sorted(Path(source).rglob("*.raw.txt")) or [Path(source)]:
        yield [message for message in replygraph.read(log) if message.kind != "system"]


def write_archive(source: str, total: int, file: Path, channel_length: int | None = None) -> None:
    """The logs, joined and repeated as needed, as JSON Lines in order of channel and time.

    Nothing in replygraph remembers a message's text beyond its block, so a repeat costs the same.
    """
    with file.open("w") as stream:
        for number, (message, second) in enumerate(islice(_endless(source), total)):
            record = {
                "channel": f"channel {number // (channel_length or total)}",
                "id": str(number * 2654435761 % 2**61),  # long, and in no order
                "author": message.author,
                "time": normalise_time(second),
                "text": message.text,
            }
            print(json.dumps(record), file=stream)


def _endless(source: str) -> Iterator[tuple[Message, float]]:
    """The logs over and over, each message with a Unix time that keeps its log's gaps."""
    start = float(_START)
    for log in cycle(written_logs(source)):
        seconds = [max(0.0, each) for each in elapsed_seconds(m.time for m in log)]
        yield from zip(log, (start + each for each in seconds), strict=True)
        start += max(seconds, default=0) + _BETWEEN_LOGS


class Cost(NamedTuple):
    """`megabytes` adds up the peak resident memory of the first process and of each worker."""

    seconds: float
    megabytes: float
    first_process_seconds: float  # of processor time


def measure(*arguments: object, variables: Mapping[str, str] | None = None) -> Cost:
    """Run the command with these arguments, and exit if it fails."""
    started = time.perf_counter()
    process = psutil.Popen(
        [sys.executable, "-m", "replygraph", *map(str, arguments)], env=variables
    )
    peaks: dict[int, int] = {}
    own = 0.0
    while True:
        with suppress(psutil.Error):
            own = max(own, sum(process.cpu_times()[:2]))
            for each in (process, *process.children(recursive=True)):
                peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss)
        with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            if process.wait(0.1):
                sys.exit(f"failed: replygraph {' '.join(map(str, arguments))}")
            return Cost(time.perf_counter() - started, sum(peaks.values()) / 2**20, own)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row is printed as it comes."""
    print(f"\n| {' | '.join(header)} |\n| --- |{' ---: |' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
