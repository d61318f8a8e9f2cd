"""Print one of the paper's tables with our figures, after training what it needs.

    python -m experiments.zhu table-6 DATA

DATA holds irc/ubuntu/ and reddit/. Finished runs under runs/zhu/ are kept; delete one to redo it.
"""

from ..command import print_result
from . import tables, variants
from .runs import Runs

MAKERS = (
    tables.table_4,
    tables.table_5,
    tables.table_6,
    tables.table_7,
    tables.table_8,
    variants.figure_4,
    variants.full_size,
    variants.future_work,
    variants.speed,
    variants.paper_settings,
)

if __name__ == "__main__":
    print_result(MAKERS, Runs, "zhu", __doc__)
