"""Train a shipped linking model anew, into runs/NAME.

    python -m recipes.rebuild fast data

`data` holds the sets that the model's card credits. Run it again to resume after an interruption.
"""

import argparse
from pathlib import Path

import replygraph
from recipes.chat_data import write_chat
from recipes.nameless_irc import write_nameless
from recipes.taught_chat import write_taught

# PyScript's Discord, and MeshCore's and qaload's clicks, come through `write_chat`.
TRAIN = (
    "irc/ubuntu/train",
    *(f"chat/{name}.train.jsonl.gz" for name in ("gitter", "slack-japanese", "zulip")),
    "meetings/ami.train.jsonl.gz",
    "reddit/college.train.jsonl.gz",
    "chinese/consultations.train.jsonl.gz",
    *(f"more/{name}.train.jsonl.gz" for name in ("bytecodealliance", "decide-madrid", "minecraft")),
)
# `cryptocom` is not here, so that no weight and no calibration comes from it.
DEV = (
    "irc/ubuntu/dev",
    "reddit/college.dev.jsonl.gz",
    "chinese/consultations.dev.jsonl.gz",
    *(f"labelled/{n}.dev.jsonl.gz" for n in ("meshcore", "meshcore-europe", "pyscript", "qaload")),
)


def train(recipe: Path, data: Path, output: Path, seed: int | None = None) -> None:
    inputs = [data / name for name in TRAIN]
    inputs += sorted((data / "labelled").glob("*.train.jsonl.gz"))
    # A recipe asks for made data by giving it passes.
    settings = recipe.read_text("utf-8")
    for file in write_chat(data, output.parent / "chat"):
        is_taught = ".taught" in settings and ".clicks" in file.name
        inputs.append(write_taught(file) if is_taught else file)
    if ".nameless" in settings:
        inputs.append(write_nameless(data, output.parent / "chat"))
    dev = [data / name for name in DEV]
    replygraph.train(inputs, dev=dev, config=recipe, seed=seed, output=output, progress=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("model", choices=("default", "fast"))
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    first = Path("runs", f"{given.model}-first")
    if given.model == "default" and not (first / "config.json").exists():
        train(Path("recipes", f"{first.name}.toml"), given.data, first)
    train(Path("recipes", f"{given.model}.toml"), given.data, Path("runs", given.model))
