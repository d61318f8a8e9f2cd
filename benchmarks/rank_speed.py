"""Time `replygraph rank` from the command to the written file, with its peak memory.

python benchmarks/rank_speed.py INSTANCES...
"""

import argparse
import tempfile
from pathlib import Path

from common import measure

from replygraph.readers.inputs import Inputs
from replygraph.readers.instances import read_instances


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model", default="ranker")
    arguments = parser.parse_args()
    print("| File | Instances | Seconds | Instances a second | Peak MB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for file in arguments.files:
        count = sum(1 for _ in read_instances(Inputs(file)))
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak, _ = measure(
                "rank", file, "--model", arguments.model, "-o", f"{folder}/out"
            )
        print(f"| {file} | {count:,} | {seconds:.1f} | {count / seconds:,.0f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
