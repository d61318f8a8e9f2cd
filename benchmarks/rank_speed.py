"""Time `replygraph rank` from the command to the written file, with its peak memory.

python benchmarks/rank_speed.py INSTANCES...
"""

import argparse
import tempfile
from pathlib import Path

from common import measure, print_table


def row(file: Path, model: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        ranked = Path(folder) / "ranked.jsonl"
        seconds, peak, _ = measure("rank", file, "--model", model, "-o", ranked)
        count = ranked.read_bytes().count(b"\n")
    return [str(file), f"{count:,}", f"{seconds:.1f}", f"{count / seconds:,.0f}", f"{peak:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model", default="ranker")
    arguments = parser.parse_args()
    header = ["File", "Instances", "Seconds", "Instances a second", "Peak MB"]
    print_table(header, (row(file, arguments.model) for file in arguments.files))


if __name__ == "__main__":
    main()
