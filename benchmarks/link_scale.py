"""Time `replygraph link` on archives of several sizes, with its peak memory.

python benchmarks/link_scale.py FOLDER_OF_LOGS --messages 100000 1000000 [--channel-length 5]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import measure, print_table, write_archive


def rows(arguments: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    for size in arguments.messages:
        write_archive(arguments.logs, size, folder / "in.jsonl", arguments.channel_length)
        options = ["--model", arguments.model, "--to", arguments.to, "-o", folder / "out.jsonl"]
        seconds, peak, own = measure("link", folder / "in.jsonl", *options)
        channels = -(-size // (arguments.channel_length or size))
        cells = size, channels, size / seconds, 1e6 * seconds / size, 1e6 * own / size, peak
        yield [f"{cell:,.0f}" for cell in cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("logs", help="a folder of the IRC corpus, or any one input")
    parser.add_argument("--messages", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--channel-length", type=int, help="default: one channel")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--to", default="jsonl", help="the output format")
    arguments = parser.parse_args()
    header = ["Messages", "Channels", "A second", "µs for each", "In the first process", "Peak MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(arguments, Path(folder)))


if __name__ == "__main__":
    main()
