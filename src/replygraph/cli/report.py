"""`evaluate`'s report, for a person to read."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from replygraph.evaluation.metrics import TITLES
from replygraph.evaluation.rules import BASELINES
from replygraph.text.escape import printable

_SPARSE_LINKS_NOTE = (
    "Few messages state a parent. If these labels are reply clicks, they are the hard cases: "
    "people click mostly when the parent is far up."
)
_HEADLINES = {"one_to_one": "threads (one-to-one)", "parent_accuracy": "parents (parent accuracy)"}


def print_report(report: Mapping[str, Any]) -> None:
    """Print a table of the scores, and whether the model beats the simple rules."""
    console = Console(highlight=False, markup=False, emoji=False, width=200)
    console.print(f"{printable(report['data'])}: {_label_count(report)}", soft_wrap=True)
    console.print(_table(report))
    console.print(f"replygraph {report['version']}", style="dim")
    if _has_sparse_links(report):
        console.print(_SPARSE_LINKS_NOTE, soft_wrap=True)
    headline = _headline_score(report) if "rules" in report else None
    if headline:
        console.print(_verdict(report, headline), soft_wrap=True)


def _label_count(report: Mapping[str, Any]) -> str:
    if "instances" in report:
        return f"{report['labelled']:,} of {report['instances']:,} instances have an answer"
    channels = "channel" if report["channels"] == 1 else "channels"
    return (
        f"{report['labelled']:,} of {report['messages']:,} messages have a label, "
        f"in {report['channels']:,} {channels}"
    )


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
            best = _best_rule(report, name)
            cells += [f"{best[0]:.1f}", best[1]] if best else ["", ""]
        if rival and name in rival["differences"]:
            p_value = rival["p_values"][name]
            cells += [
                f"{rival['scores'][name]:.1f}",
                f"{rival['differences'][name]:+.1f}",
                "{:+.1f} to {:+.1f}".format(*rival["difference_intervals"][name]),
                f"{p_value:.3f}" if p_value >= 0.0005 else "< 0.001",
            ]
        note = " (lower is better)" if name == "calibration_error" else ""
        table.add_row(TITLES[name] + note, *cells)
    return table


def _best_rule(report: Mapping[str, Any], score: str) -> tuple[float, str] | None:
    """The score and the name of the rule that does best. Of equals, the simplest."""
    found = [
        (scores[score], BASELINES[key][1])
        for key, scores in report["rules"].items()
        if score in scores
    ]
    return max(found, key=lambda each: each[0], default=None)


def _has_sparse_links(report: Mapping[str, Any]) -> bool:
    if "parent_accuracy" not in report["scores"]:
        return False
    return bool(2 * report["labelled"] < report["messages"]) and not _has_threads(report)


def _has_threads(report: Mapping[str, Any]) -> bool:
    """Whether the labels are about threads, and not a few threads among many reply clicks."""
    return bool(2 * report["with_known_thread"] >= report["labelled"])


def _headline_score(report: Mapping[str, Any]) -> str | None:
    """The score that says most about these labels."""
    # Where each channel is one thread, as a forum's post is, there are no threads to tell apart.
    is_telling = _has_threads(report) and report["rules"]["previous"]["one_to_one"] < 100
    order = list(_HEADLINES) if is_telling else reversed(_HEADLINES)
    return next((score for score in order if score in report["scores"]), None)


def _verdict(report: Mapping[str, Any], score: str) -> str:
    best = _best_rule(report, score)
    assert best is not None
    theirs, rule = best
    ours = report["scores"][score]
    low, high = report["intervals"][score]
    verb = "beats" if round(ours, 1) > round(theirs, 1) else "does not beat"
    is_close = low <= theirs <= high and round(ours, 1) != round(theirs, 1)
    caveat = ", which is within its interval" if is_close else ""
    return (
        f"At finding {_HEADLINES[score]}, the model '{printable(report['model'])}' {verb} "
        f"the best simple rule ({rule}): {ours:.1f} against {theirs:.1f}{caveat}."
    )
