"""Print one of the paper's results with our figures, after training what it needs.

    python -m experiments.ji figures DATA

DATA holds cmv/ and chinese/; `extras` also needs the rest of what `ranker` is trained on.
Finished runs under runs/ji/ are kept; delete one to redo it.
"""

from ..command import print_result
from .extras import extras
from .figures import figures
from .persuasion import table_3
from .runs import Runs
from .tables import changes, seeds, table_2, unseen, words

MAKERS = (table_2, table_3, figures, changes, seeds, extras, unseen, words)

if __name__ == "__main__":
    print_result(MAKERS, Runs, "ji", __doc__)
