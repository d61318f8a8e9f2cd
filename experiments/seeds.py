"""Train a recipe with three seeds, and print their scores with the mean and the deviation.

    python -m experiments.seeds recipes/fast.toml data --split dev

`data` holds the sets that docs/reference/training-settings.md lists; the scores are those on
Ubuntu IRC. Finished runs under runs/ are kept, and an interrupted one resumes. Choose a seed on
dev; `--split test` is for the report.
"""

import argparse
import statistics
from pathlib import Path

import replygraph
from experiments.communities import Runs
from replygraph.evaluation.metrics import TITLES

SEEDS = (0, 1, 2)
SCORES = ("link_f", "vi", "one_to_one", "conversation_f")


def scores_of(recipe: Path, data: Path, seed: int, split: str) -> list[float]:
    folder = Path("runs") / f"{recipe.stem}-{seed}"
    if not (folder / "config.json").exists():
        train, dev = (Runs(data, folder).files(part) for part in ("train", "dev"))
        replygraph.train(train, dev=dev, config=recipe, seed=seed, output=folder, progress=True)
    scores = replygraph.evaluate(data / "irc" / "ubuntu" / split, model=folder)["scores"]
    return [scores[name] for name in SCORES]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("recipe", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    arguments = parser.parse_args()
    rows = [scores_of(arguments.recipe, arguments.data, seed, arguments.split) for seed in SEEDS]
    print_row("Seed", *(TITLES[name] for name in SCORES))
    print_row("---", *["---:"] * len(SCORES))
    for seed, row in zip(SEEDS, rows, strict=True):
        print_row(seed, *(f"{score:.1f}" for score in row))
    columns = zip(*rows, strict=True)
    print_row("Mean", *(f"{statistics.mean(c):.1f} ± {statistics.stdev(c):.1f}" for c in columns))


if __name__ == "__main__":
    main()
