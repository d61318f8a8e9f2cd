"""Print one of the paper's tables with our figures, after training what it needs.

    python -m experiments.zhu table-6 DATA

DATA holds irc/ubuntu/ and reddit/. Finished runs under runs/zhu/ are kept; delete one to redo it.
"""

import argparse
from pathlib import Path

from replygraph import ReplyGraphError

from . import tables
from .figure import figure_4
from .runs import Runs
from .speed import speed

MAKERS = {
    maker.__name__.replace("_", "-"): maker
    for maker in (
        *(tables.table_4, tables.table_5, tables.table_6, tables.table_7, tables.table_8),
        *(figure_4, tables.future_work, speed, tables.paper_settings),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("result", choices=MAKERS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/zhu"))
    arguments = parser.parse_args()
    try:
        print(MAKERS[arguments.result](Runs(arguments.data, arguments.runs)))
    except ReplyGraphError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
