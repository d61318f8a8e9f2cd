"""One training run, from a split to a finished model folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import torch
from safetensors.torch import save

from replygraph.evaluation.fingerprints import sample_fingerprints
from replygraph.features.encoder import ENCODERS
from replygraph.models import folder
from replygraph.models.soft_ancestor import ARCHITECTURE
from replygraph.progress import Progress
from replygraph.training.card import write_card
from replygraph.training.checkpoint import Checkpoint
from replygraph.training.config import Config
from replygraph.training.data import prepare
from replygraph.training.destination import Destination
from replygraph.training.examples import Examples
from replygraph.training.export import export_onnx
from replygraph.training.loop import fit
from replygraph.training.network import SoftAncestorNetwork
from replygraph.training.splits import Split
from replygraph.training.task import SoftAncestorTask
from replygraph.version import VERSION


def run(
    split: Split, config: Config, destination: Destination, command: str, progress: Progress
) -> None:
    destination.create()
    labels = [sum(len(part.scored) for part in parts) for parts in (split.train, split.dev)]
    progress.say("Training on {:,} labelled messages; {:,} more choose the epoch.".format(*labels))
    describer, stretches = prepare(split.train, config, progress)
    task = SoftAncestorTask(Examples(stretches, describer, config), split.dev, describer, config)
    settings = stored_settings(config)
    identity = json.dumps([VERSION, settings, asdict(describer.spec), split.digest()])
    checkpoint = Checkpoint(destination.checkpoint, folder.checksum(identity.encode()))

    def build() -> SoftAncestorNetwork:
        return SoftAncestorNetwork(config, describer.spec, len(describer.vocabulary))

    with _repeatable():
        network = fit(build, task, config, checkpoint, progress)
        scores = task.scores(network, split.dev)
        progress.say("Exporting to ONNX.")
        files = {
            folder.NETWORK: export_onnx(network, describer),
            folder.WEIGHTS: save(network.state_dict()),
            folder.VOCABULARY: json.dumps(describer.vocabulary.words).encode(),
            folder.FINGERPRINTS: json.dumps(sample_fingerprints(split.train)).encode(),
        }
    stored = folder.ModelConfig(
        architecture=ARCHITECTURE,
        features=describer.spec,
        encoder=ENCODERS.get(config.encoder),
        settings=settings,
        files={name: folder.checksum(content) for name, content in files.items()},
    )
    card = write_card(split, config, scores, command).encode(errors="replace")
    destination.finish({**files, folder.CONFIG: stored.to_json(), folder.CARD: card})
    progress.say(f"Saved in {destination.path}.")


def stored_settings(config: Config) -> dict[str, Any]:
    """The notes are for the card alone, so that editing them does not restart a run."""
    return {name: value for name, value in asdict(config).items() if name != "data_notes"}


@contextmanager
def _repeatable() -> Iterator[None]:
    """One thread, since sums differ with their number; and the caller's random state is kept."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
