"""What the experiments of both papers share: kept results, tables, figures, the command line."""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from replygraph import ReplyGraphError
from replygraph.files import write_file
from replygraph.models.folder import checksum

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Results:
    data: Path
    folder: Path

    def kept(self, name: str, measure: Callable[[], Any]) -> Any:
        file = self.folder / f"{name}.json"
        if not file.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            started = time.monotonic()
            write_file(file, json.dumps(measure(), indent=2).encode())
            print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
        return json.loads(file.read_bytes())


def stamp(settings: str) -> str:
    """Part of a result's name, so that a changed recipe or model is measured anew."""
    return checksum(settings.encode())[:8]


def markdown(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [titles, ["---", *["---:"] * (len(titles) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def beside(scores: dict[str, float], names: Sequence[str], paper: str = "") -> list[str]:
    """`paper` has its figures as printed, with spaces between."""
    theirs = [f" ({figure})" for figure in paper.split()] or [""] * len(names)
    return [f"{scores[name]:.1f}{figure}" for name, figure in zip(names, theirs, strict=True)]


def save_figure(figure: Figure, name: str) -> None:
    with rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):  # the same file each time
        figure.savefig(ROOT / "docs" / name, metadata={"Date": None, "Creator": None})


def print_result(
    makers: Iterable[Callable[[Any], str]], runs: type[Results], folder: str, about: str
) -> None:
    named = {maker.__name__.replace("_", "-"): maker for maker in makers}
    parser = argparse.ArgumentParser(description=about.split("\n", maxsplit=1)[0])
    parser.add_argument("result", choices=named)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path(folder))
    arguments = parser.parse_args()
    try:
        print(named[arguments.result](runs(arguments.data, arguments.runs)))
    except ReplyGraphError as error:
        parser.exit(2, f"{error}\n")
