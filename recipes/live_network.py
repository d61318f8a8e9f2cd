"""Give a soft-ancestor folder a live network, and leave its other weights as they are.

    python recipes/live_network.py MODEL INPUT... --dev LABELLED [--epochs N] -o DIR

It is the second stage of `replygraph train`, for a folder that was trained without it.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load

from replygraph.models import folder
from replygraph.models.registry import model_path
from replygraph.models.soft_ancestor.inference import (
    LIVE_TEMPERATURE,
    load_featurizer,
)
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import prepare
from replygraph.models.soft_ancestor.train.network import SoftAncestorNetwork
from replygraph.models.soft_ancestor.train.run import export_onnx, fit_live
from replygraph.progress import Progress
from replygraph.readers.inputs import Inputs, Selection
from replygraph.training.cache import CachedEncoder
from replygraph.training.destination import Destination
from replygraph.training.loop import Checkpoint, own_torch_state
from replygraph.training.splits import read_split


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("model", help="a name or a folder")
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--dev", action="append")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()

    start, progress = folder.ModelFolder(model_path(arguments.model)), Progress(shown=True)
    config = Config(**{"tokens": "none", **start.config.settings, "live_epochs": arguments.epochs})
    dev = Inputs(arguments.dev) if arguments.dev else None
    split = read_split(Inputs(arguments.inputs), dev, Selection(), config)
    destination = Destination(arguments.output)
    destination.create()
    featurizer = load_featurizer(start)
    if featurizer.encoder:
        featurizer = replace(featurizer, encoder=CachedEncoder.from_hub(featurizer.encoder.spec))
    _, stretches = prepare(split.train, config, progress, featurizer)

    files = {name: start.read(name) for name in start.config.files}
    weights = load(files[folder.WEIGHTS])
    run = folder.checksum(
        json.dumps([start.config.files, config.stored(), split.digest()]).encode()
    )
    checkpoint = Checkpoint(destination.checkpoint, run)
    with own_torch_state(threads=1):
        live = fit_live(weights, featurizer, stretches, split.dev, config, checkpoint, progress)
        network = SoftAncestorNetwork(config, featurizer)
        network.load_state_dict(weights)
        files[folder.NETWORK] = export_onnx(network, featurizer)  # the same network, but faster
    stored = replace(
        start.config,
        features={**start.config.features, LIVE_TEMPERATURE: live.temperature or 1.0},
        settings=config.stored(),
    )
    destination.finish(stored, files | live.files, (start.path / folder.CARD).read_text())


if __name__ == "__main__":
    main()
