"""How `default` and `fast` do on the test set of each community that has labels by people.

    python -m experiments.communities shipped data

`data` holds the labelled sets that docs/reference/training-settings.md lists. Scores are kept
under runs/.
"""

from typing import Any, NamedTuple

import replygraph
from experiments.command import print_result
from experiments.results import Results, stamp
from experiments.tables import beside, markdown
from replygraph.evaluation.metrics import TITLES
from replygraph.evaluation.rules import BASELINES
from replygraph.models.folder import CONFIG
from replygraph.models.registry import model_path

Report = dict[str, Any]  # as `replygraph.evaluate` gives it


class Community(NamedTuple):
    path: str
    score: str


COMMUNITIES = {
    "Ubuntu IRC": Community("irc/ubuntu/test", "link_f"),
    "Discord": Community("chat/discord.test.jsonl.gz", "parent_accuracy"),
    "Gitter": Community("chat/gitter.test.jsonl.gz", "one_to_one"),
    "Slack": Community("chat/slack-japanese.test.jsonl.gz", "one_to_one"),
    "Zulip": Community("chat/zulip.test.jsonl.gz", "one_to_one"),
    "Meetings": Community("meetings/ami.test.jsonl.gz", "parent_accuracy"),
    "Reddit": Community("reddit/college.test.jsonl.gz", "parent_accuracy"),
    "Consultations": Community("chinese/consultations.test.jsonl.gz", "parent_accuracy"),
    "#linux IRC": Community("irc/linux/test", "link_f"),
}


class Runs(Results):
    def report(self, name: str, model: str) -> Report:
        file = self.data / COMMUNITIES[name].path
        weights = stamp((model_path(model) / CONFIG).read_text("utf-8"))
        return self.kept(f"{name}-{weights}", lambda: replygraph.evaluate(file, model=model))


def best_rule(report: Report, score: str) -> str:
    rules: dict[str, dict[str, float]] = report["rules"]
    return max(rules, key=lambda name: rules[name][score])


def with_interval(report: Report, score: str) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(report["scores"][score], *report["intervals"][score])


def shipped(runs: Runs) -> str:
    rows = []
    for name, (_, score) in COMMUNITIES.items():
        default, fast = (runs.report(name, model) for model in ("default", "fast"))
        cells = [with_interval(default, score), f"{fast['scores'][score]:.1f}"]
        rule = best_rule(default, score)
        cells.append(f"{default['rules'][rule][score]:.1f} ({BASELINES[rule][1]})")
        rows.append([name, TITLES[score], *cells])
    return markdown(["Test set", "Score", "`default`", "`fast`", "Best rule"], rows)


def ubuntu(runs: Runs) -> str:
    names = ("link_f", "vi", "one_to_one", "conversation_f")
    default, fast = (runs.report("Ubuntu IRC", model) for model in ("default", "fast"))
    rows = [
        ["`default`", *(with_interval(default, name) for name in names)],
        ["`fast`", *beside(fast["scores"], names)],
        ["`previous`", *beside(default["rules"]["previous"], names)],
        [
            "Kummerfeld et al. 2019, ten models voting, trained on Ubuntu alone, as published",
            "73.5",
            "91.5",
            "76.0",
            "38.0",
        ],
    ]
    return markdown(["Model", *(TITLES[name] for name in names)], rows)


def calibration(runs: Runs) -> str:
    rows = []
    for name, community in COMMUNITIES.items():
        if community.score != "one_to_one":
            reports = (runs.report(name, model) for model in ("default", "fast"))
            rows.append([name, *(f"{r['scores']['calibration_error'] / 100:.3f}" for r in reports)])
    return markdown(["Test set", "`default`", "`fast`"], rows)


MAKERS = (shipped, ubuntu, calibration)

if __name__ == "__main__":
    print_result(MAKERS, Runs, "communities", __doc__)
