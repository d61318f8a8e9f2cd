"""`evaluate`'s report, for a person to read."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from replygraph.cli.verdict import best_rule, closing_lines
from replygraph.evaluation.metrics import TITLES
from replygraph.printable import printable


def print_report(report: Mapping[str, Any]) -> None:
    console = Console(highlight=False, markup=False, emoji=False, width=200)
    console.print(f"{printable(report['data'])}: {_labelled(report)}", soft_wrap=True)
    console.print(_table(report))
    console.print(f"replygraph {report['version']}", style="dim")
    for line in closing_lines(report):
        console.print(line, soft_wrap=True)


def _table(report: Mapping[str, Any]) -> Table:
    rival = report.get("against")
    headers = [printable(report["model"]), "95% interval"]
    if "rules" in report:
        headers += ["Best rule", ""]
    if rival:
        headers += [printable(rival["model"]), "Difference", "95% interval"]
        headers.append("p (Wilcoxon)" if rival.get("test") == "wilcoxon" else "p")
    table = Table("Score", box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    for header in headers:
        table.add_column(Text(header), justify="right" if header else "left")
    for name, score in report["scores"].items():
        cells = [f"{score:.1f}", "{:.1f} to {:.1f}".format(*report["intervals"][name])]
        if "rules" in report:
            best = best_rule(report, name)
            cells += [f"{best[0]:.1f}", best[1]] if best else ["", ""]
        if rival and name in rival["differences"]:
            cells += [
                f"{rival['scores'][name]:.1f}",
                f"{rival['differences'][name]:+.1f}",
                "{:+.1f} to {:+.1f}".format(*rival["difference_intervals"][name]),
                f"{p:.3f}" if (p := rival["p_values"][name]) >= 0.0005 else "< 0.001",
            ]
        table.add_row(TITLES[name] + " (lower is better)" * (name == "calibration_error"), *cells)
    return table


def _labelled(report: Mapping[str, Any]) -> str:
    if "instances" in report:
        return f"{report['labelled']:,} of {report['instances']:,} instances have an answer"
    return (
        f"{report['labelled']:,} of {report['messages']:,} messages have a label, "
        f"in {report['channels']:,} channel{'s' * (report['channels'] != 1)}"
    )
