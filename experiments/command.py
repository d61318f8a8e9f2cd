"""The command line of a set of experiments, and putting its results into the docs."""

import argparse
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from replygraph import ReplyGraphError
from replygraph.files import write_file

from .results import ROOT, Results

DOCS = ROOT / "docs"


def result_name(maker: Callable[[Any], str]) -> str:
    return maker.__name__.replace("_", "-")


def print_result(
    makers: Iterable[Callable[[Any], str]], runs: type[Results], name: str, about: str
) -> None:
    named = {result_name(maker): maker for maker in makers}
    parser = argparse.ArgumentParser(description=about.split("\n", maxsplit=1)[0])
    parser.add_argument("result", choices=named)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs", name), help="where runs are kept")
    parser.add_argument("--docs", action="store_true", help="also put the table into docs/")
    if hasattr(runs, "words"):
        parser.add_argument("--glove", type=Path, help="word vectors for English, as a text file")
    given = parser.parse_args()
    try:
        table = named[given.result](runs(given.data, given.runs, vars(given).get("glove")))
        print(table)
        if given.docs:
            put_in_docs(f"experiments.{name} {given.result}", table)
    except ReplyGraphError as error:
        parser.exit(2, f"{error}\n")


def put_in_docs(command: str, table: str, docs: Path = DOCS) -> None:
    """Between the comments `<!-- COMMAND -->` and `<!-- end -->`, on whichever page has them."""
    place = re.compile(rf"(<!-- {re.escape(command)} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    for page in sorted(docs.rglob("*.md")):
        text, found = place.subn(lambda start: f"{start[1]}{table}\n", page.read_text("utf-8"))
        if found:
            write_file(page, text.encode())
            return
    raise ReplyGraphError(f"no page in {docs} has the comment <!-- {command} -->")


def save_figure(figure: Figure, name: str) -> None:
    with rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):  # the same file each time
        figure.savefig(DOCS / "research" / name, metadata={"Date": None, "Creator": None})
