"""Time `replygraph link` from the command to the written file, with its peak memory.

    python benchmarks/link_speed.py FOLDER_OF_LOGS [--messages 50000]

The logs are joined into one channel of JSON Lines. System lines, which cost almost nothing, are
left out, and no message is repeated.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import replygraph


def write_channel(source: str, count: int, file: Path) -> int:
    # One file at a time: a child's peak memory starts from that of this process.
    logs = sorted(Path(source).rglob("*.raw.txt")) or [Path(source)]
    written = (m for log in logs for m in replygraph.read(log) if m.kind != "system")
    total = 0
    with file.open("w") as stream:
        for message in islice(written, count):
            record = {"author": message.author, "time": message.time, "text": message.text}
            print(json.dumps(record), file=stream)
            total += 1
    return total


def measure(verb: str, file: Path, model: str, folder: str) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    output = Path(folder) / "output.jsonl"
    command = [sys.executable, "-m", "replygraph", verb, file, "--model", model, "-o", output]
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        sys.exit(f"{verb} failed with --model {model}")
    megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - started, usage.ru_maxrss / megabyte


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("logs", help="a folder of the IRC corpus, or any one input")
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--models", nargs="+", default=["fast", "default"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "channel.jsonl"
        count = write_channel(arguments.logs, arguments.messages, file)
        print("| Model | Messages | Seconds | Messages a second | Peak MB |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for model in arguments.models:
            seconds, peak = measure("link", file, model, folder)
            print(
                f"| `{model}` | {count:,} | {seconds:.1f} | {count / seconds:,.0f} | {peak:.0f} |"
            )


if __name__ == "__main__":
    main()
