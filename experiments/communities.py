"""How `default` and `fast` do in each community, also in one that was left out of training.

    python -m experiments.communities shipped data

`data` holds the labelled sets that docs/reference/training-settings.md lists. Models and scores are
kept under runs/, and an interrupted run resumes.
"""

import json
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import replygraph
from experiments.command import print_result
from experiments.results import ROOT, Results, stamp
from experiments.tables import beside, markdown, mean_and_deviation
from replygraph.evaluation.metrics import TITLES
from replygraph.evaluation.rules import BASELINES
from replygraph.models.folder import CONFIG
from replygraph.models.registry import model_path
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.training.config import read_config

RECIPE = ROOT / "recipes" / "default.toml"

Report = dict[str, Any]  # as `replygraph.evaluate` gives it


class Community(NamedTuple):
    """`path` has a place for the name of a split."""

    path: str
    score: str
    splits: tuple[str, ...] = ("train", "test")


WITH_DEV = ("train", "dev", "test")
COMMUNITIES = {
    "Ubuntu IRC": Community("irc/ubuntu/{}", "link_f", WITH_DEV),
    "Discord": Community("chat/discord.{}.jsonl.gz", "parent_accuracy"),
    "Gitter": Community("chat/gitter.{}.jsonl.gz", "one_to_one"),
    "Slack": Community("chat/slack-japanese.{}.jsonl.gz", "one_to_one"),
    "Zulip": Community("chat/zulip.{}.jsonl.gz", "one_to_one"),
    "Meetings": Community("meetings/ami.{}.jsonl.gz", "parent_accuracy"),
    "Reddit": Community("reddit/college.{}.jsonl.gz", "parent_accuracy", WITH_DEV),
    "Consultations": Community("chinese/consultations.{}.jsonl.gz", "parent_accuracy", WITH_DEV),
    "#linux IRC": Community("irc/linux/{}", "link_f", ("test",)),
}
LEFT_OUT = ("Discord", "Zulip", "Gitter", "Slack")
ADAPTED = ("Zulip", "Discord")


class Runs(Results):
    def files(self, split: str, without: str = "") -> list[Path]:
        chosen = (each for name, each in COMMUNITIES.items() if name != without)
        return [self.data / each.path.format(split) for each in chosen if split in each.splits]

    def model_without(self, name: str) -> Path:
        settings = json.dumps(read_config(Config, RECIPE, {}).stored())
        folder = self.folder / f"without-{name.lower()}-{stamp(settings)}"
        if not (folder / CONFIG).exists():
            train, dev = self.files("train", name), self.files("dev", name)
            replygraph.train(train, dev=dev, config=RECIPE, output=folder, progress=True)
        return folder

    def adapted_to(self, name: str) -> Path:
        start = self.model_without(name)
        folder = start.with_name(f"{start.name}-adapted")
        if not (folder / CONFIG).exists():
            own = self.data / COMMUNITIES[name].path.format("train")
            replygraph.train(own, from_model=start, output=folder, progress=True)
        return folder

    def report(self, name: str, split: str, model: str | Path) -> Report:
        file = self.data / COMMUNITIES[name].path.format(split)
        weights = stamp((model_path(model) / CONFIG).read_text("utf-8"))
        return self.kept(
            f"{name}-{split}-{weights}", lambda: replygraph.evaluate(file, model=model)
        )


def best_rule(report: Report, score: str) -> str:
    rules: dict[str, dict[str, float]] = report["rules"]
    return max(rules, key=lambda name: rules[name][score])


def with_interval(report: Report, score: str) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(report["scores"][score], *report["intervals"][score])


def shipped(runs: Runs) -> str:
    rows = []
    for name, (_, score, _) in COMMUNITIES.items():
        default, fast = (runs.report(name, "test", model) for model in ("default", "fast"))
        cells = [with_interval(default, score), f"{fast['scores'][score]:.1f}"]
        rule = best_rule(default, score)
        cells.append(f"{default['rules'][rule][score]:.1f} ({BASELINES[rule][1]})")
        rows.append([name, TITLES[score], *cells])
    return markdown(["Test set", "Score", "`default`", "`fast`", "Best rule"], rows)


def ubuntu(runs: Runs) -> str:
    names = ("link_f", "vi", "one_to_one", "conversation_f")
    default, fast = (runs.report("Ubuntu IRC", "test", model) for model in ("default", "fast"))
    others = [runs.report("Ubuntu IRC", "test", runs.model_without(name)) for name in LEFT_OUT]
    spread = ([report["scores"][name] for report in others] for name in names)
    rows = [
        ["`default`", *(with_interval(default, name) for name in names)],
        ["Its four left-out runs", *map(mean_and_deviation, spread)],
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
            reports = (runs.report(name, "test", model) for model in ("default", "fast"))
            rows.append([name, *(f"{r['scores']['calibration_error'] / 100:.3f}" for r in reports)])
    return markdown(["Test set", "`default`", "`fast`"], rows)


def left_out(runs: Runs) -> str:
    table = {}
    for name in LEFT_OUT:
        score, model = COMMUNITIES[name].score, runs.model_without(name)
        test, train = (runs.report(name, split, model) for split in ("test", "train"))
        rule = best_rule(train, score)
        both = ((each["scores"][score], each["rules"][rule][score]) for each in (test, train))
        table[name] = [value for pair in both for value in pair]
    table["Mean"] = [mean(column) for column in zip(*table.values(), strict=True)]
    rows = ([name, *(f"{value:.1f}" for value in row)] for name, row in table.items())
    return markdown(["Left out", "Test", "Its rule", "Training part", "Its rule"], rows)


def adapted(runs: Runs) -> str:
    rows = []
    for name in ADAPTED:
        score = COMMUNITIES[name].score
        models = (runs.model_without(name), runs.adapted_to(name), "default")
        rows.append(
            [name, *(f"{runs.report(name, 'test', m)['scores'][score]:.1f}" for m in models)]
        )
    return markdown(["Test set", "Never saw it", "Adapted", "`default`"], rows)


MAKERS = (shipped, ubuntu, calibration, left_out, adapted)

if __name__ == "__main__":
    print_result(MAKERS, Runs, "communities", __doc__)
