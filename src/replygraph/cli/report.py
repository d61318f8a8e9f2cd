"""`evaluate`'s report, for a person to read."""

from collections.abc import Collection, Mapping, Sequence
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
_CLICKS_GIVEN_NOTE = "For questions, the replies that people clicked are given, as in an export."
_HEADLINES = {
    "one_to_one": "threads (one-to-one)",
    "parent_accuracy": "parents (parent accuracy)",
    "hits_at_1": "what is answered (Hits@1)",
}
_VERBS = {"better": "beats", "worse": "loses to", "unclear": "cannot be told apart from"}
# With one parent to a message and no starts, these are one number. The earlier is the one shown.
_ALIKE = ("parent_accuracy", "link_f", "link_precision", "link_recall", "hits_at_1")


def print_report(report: Mapping[str, Any]) -> None:
    """Print the scores, precision by confidence, and whether the model beats the others."""
    console = Console(highlight=False, markup=False, emoji=False, width=200)
    if "scores" in report:
        _print_links(console, report)
    if questions := report.get("questions"):
        if "scores" in report:
            console.print()
        counts = (
            f"{questions['gold_questions']:,} of {questions['labelled']:,} messages are questions"
        )
        console.print(f"{printable(report['data'])}: {counts}", soft_wrap=True)
        console.print(_table(questions, hidden=()))
        if "by_confidence" in questions:
            console.print("Pairs of a question and its best answer:")
            console.print(_confidence_table([questions]))
        console.print(_CLICKS_GIVEN_NOTE, style="dim", soft_wrap=True)


def _print_links(console: Console, report: Mapping[str, Any]) -> None:
    console.print(f"{printable(report['data'])}: {_label_count(report)}", soft_wrap=True)
    repeats = _repeats(report)
    console.print(_table(report, hidden=[name for each in repeats.values() for name in each]))
    for first, others in repeats.items():
        console.print(_repeats_note(first, others), style="dim", soft_wrap=True)
    if systems := [each for each in (report, report.get("against", {})) if "by_confidence" in each]:
        console.print(_confidence_table(systems))
    console.print(f"replygraph {report['version']}", style="dim")
    if _has_sparse_links(report):
        console.print(_SPARSE_LINKS_NOTE, soft_wrap=True)
    if "rules" in report and report["headline"]:
        console.print(_rule_verdict(report), soft_wrap=True)
    if "against" in report:
        console.print(_rival_verdict(report), soft_wrap=True)


def _label_count(report: Mapping[str, Any]) -> str:
    if "instances" in report:
        return f"{report['labelled']:,} of {report['instances']:,} instances have an answer"
    channels = "channel" if report["channels"] == 1 else "channels"
    return (
        f"{report['labelled']:,} of {report['messages']:,} messages have a label, "
        f"in {report['channels']:,} {channels}"
    )


def _new_table(first: str, headers: Sequence[str]) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    for header in headers:
        table.add_column(Text(header), justify="right" if header else "left")
    return table


def _table(report: Mapping[str, Any], hidden: Collection[str]) -> Table:
    rival = report.get("against")
    headers = [printable(report["model"]), "95% interval"]
    if "rules" in report:
        headers += ["Best rule", ""]
    if rival:
        headers += [printable(rival["model"]), "Difference", "95% interval"]
        headers.append("p (Wilcoxon)" if rival.get("test") == "wilcoxon" else "p")
    table = _new_table("Score", headers)
    for name, score in report["scores"].items():
        if name in hidden:
            continue
        cells = [f"{score:.1f}", "{:.1f} to {:.1f}".format(*report["intervals"][name])]
        if "rules" in report:
            best = _best_rule(report, name)
            cells += [f"{best[0]:.1f}", best[1]] if best else ["", ""]
        if rival and name in rival["differences"]:
            cells += [
                f"{rival['scores'][name]:.1f}",
                f"{rival['differences'][name]:+.1f}",
                "{:+.1f} to {:+.1f}".format(*rival["difference_intervals"][name]),
                _p_value(rival["p_values"][name]),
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


def _repeats(report: Mapping[str, Any]) -> dict[str, list[str]]:
    """For each score that is shown, the others of _ALIKE that would only repeat its row."""
    rules = report.get("rules", {}).values()
    systems = [report["scores"], report.get("against", {}).get("scores", {}), *rules]

    def is_repeat(name: str, first: str) -> bool:
        return all(name not in scores or scores[name] == scores.get(first) for scores in systems)

    repeats: dict[str, list[str]] = {}
    for name in filter(report["scores"].__contains__, _ALIKE):
        if first := next((each for each in repeats if is_repeat(name, each)), None):
            repeats[first].append(name)
        else:
            repeats[name] = []
    return {first: others for first, others in repeats.items() if others}


def _repeats_note(first: str, others: Sequence[str]) -> str:
    *titles, last = (title for name, title in TITLES.items() if name in others)
    subject = f"{', '.join(titles)} and {last} equal" if titles else f"{last} equals"
    return f"{subject} {TITLES[first]} here."


def _confidence_table(systems: Sequence[Mapping[str, Any]]) -> Table:
    """For each threshold, the share of the links that reach it and how many of those are right."""
    headers = []
    for system in systems:
        kept = f"Kept by {printable(system['model'])}"
        headers += [kept, "Precision", "95% interval"]
    table = _new_table("Min. confidence", headers)
    for rows in zip(*(system["by_confidence"] for system in systems), strict=True):
        cells = [f"{rows[0]['min_confidence']:.2f}"]
        for row in rows:
            cells.append(f"{row['kept']:.1f}%")
            if row["links"]:
                cells += [f"{row['precision']:.1f}", "{:.1f} to {:.1f}".format(*row["interval"])]
            else:
                cells += ["", ""]
        table.add_row(*cells)
    return table


def _has_sparse_links(report: Mapping[str, Any]) -> bool:
    """Whether the labels are a few links, with at most a few threads among them."""
    if "parent_accuracy" not in report["scores"]:
        return False
    labelled = report["labelled"]
    return bool(2 * labelled < report["messages"] and 2 * report["with_known_thread"] < labelled)


def _rule_verdict(report: Mapping[str, Any]) -> str:
    score = report["headline"]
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


def _rival_verdict(report: Mapping[str, Any]) -> str:
    rival = report["against"]
    ours, theirs, score = printable(report["model"]), printable(rival["model"]), rival["headline"]
    if score is None:
        return f"'{ours}' and '{theirs}' have no score of parents or threads in common."
    p_value = _p_value(rival["p_values"][score])
    return (
        f"At finding {_HEADLINES[score]}, '{ours}' {_VERBS[rival['verdict']]} '{theirs}': "
        f"{report['scores'][score]:.1f} against {rival['scores'][score]:.1f} "
        f"(p {p_value if '<' in p_value else '= ' + p_value})."
    )


def _p_value(p: float) -> str:
    return f"{p:.3f}" if p >= 0.0005 else "< 0.001"
