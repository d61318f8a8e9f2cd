"""Train a recipe with three seeds, and print their scores with the mean and the deviation.

    python -m experiments.seeds recipes/fast.toml data --split dev

`data` holds the sets that docs/reference/training-settings.md lists; the scores are those on
Ubuntu IRC. Finished runs under runs/ are kept, and an interrupted one resumes. Choose a seed on
dev; `--split test` is for the report.
"""

import argparse
from pathlib import Path

import replygraph
from experiments.tables import markdown, mean_and_deviation
from recipes.rebuild import train
from replygraph.evaluation.metrics import TITLES

SEEDS = (0, 1, 2)
SCORES = ("link_f", "vi", "one_to_one", "conversation_f")


def scores_of(recipe: Path, data: Path, seed: int, split: str) -> list[float]:
    folder = Path("runs") / f"{recipe.stem}-{seed}"
    if not (folder / "config.json").exists():
        train(recipe, data, folder, seed)
    scores = replygraph.evaluate(data / "irc" / "ubuntu" / split, model=folder)["scores"]
    return [scores[name] for name in SCORES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("recipe", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    arguments = parser.parse_args()
    rows = [scores_of(arguments.recipe, arguments.data, seed, arguments.split) for seed in SEEDS]
    cells = [
        [str(seed), *(f"{score:.1f}" for score in row)]
        for seed, row in zip(SEEDS, rows, strict=True)
    ]
    means = [mean_and_deviation(column) for column in zip(*rows, strict=True)]
    print(markdown(["Seed", *(TITLES[name] for name in SCORES)], [*cells, ["Mean", *means]]))


if __name__ == "__main__":
    main()
