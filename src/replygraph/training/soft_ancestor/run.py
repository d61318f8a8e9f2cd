"""One training run of the soft-ancestor network, from a split to a finished model folder."""

import json
from dataclasses import asdict

from replygraph.evaluation.fingerprints import sample_fingerprints
from replygraph.evaluation.metrics import TITLES
from replygraph.features.encoder import ENCODERS
from replygraph.models import folder
from replygraph.models.soft_ancestor import ARCHITECTURE
from replygraph.progress import Progress
from replygraph.training.card import write_card
from replygraph.training.checkpoint import Checkpoint, to_safetensors
from replygraph.training.destination import Destination
from replygraph.training.loop import Schedule, fit, own_torch_state
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.soft_ancestor.data import prepare
from replygraph.training.soft_ancestor.examples import Examples
from replygraph.training.soft_ancestor.export import export_onnx
from replygraph.training.soft_ancestor.network import SoftAncestorNetwork
from replygraph.training.soft_ancestor.task import SoftAncestorTask
from replygraph.training.splits import Split
from replygraph.version import VERSION


def run(
    split: Split, config: Config, destination: Destination, command: str, progress: Progress
) -> None:
    destination.create()
    progress.say(split.summary())
    describer, stretches = prepare(split.train, config, progress)
    task = SoftAncestorTask(Examples(stretches, describer, config), split.dev, describer, config)
    identity = json.dumps([VERSION, config.stored(), asdict(describer.spec), split.digest()])
    checkpoint = Checkpoint(destination.checkpoint, folder.checksum(identity.encode()))

    def build() -> SoftAncestorNetwork:
        return SoftAncestorNetwork(config, describer)

    with own_torch_state(threads=1):  # sums differ with the number of threads
        network = fit(build, task, Schedule.of(config), checkpoint, progress).network
        scores = task.scores(network, split.dev)
        progress.say("Exporting to ONNX.")
        files = {
            folder.NETWORK: export_onnx(network, describer),
            folder.WEIGHTS: to_safetensors(network.state_dict()),
            folder.VOCABULARY: json.dumps(describer.vocabulary.words).encode(),
            folder.FINGERPRINTS: json.dumps(sample_fingerprints(split.train)).encode(),
        }
    encoder = ENCODERS.get(config.encoder)
    stored = folder.ModelConfig(
        architecture=ARCHITECTURE,
        features=asdict(describer.spec),
        encoder=asdict(encoder) if encoder else None,
        settings=config.stored(),
    )
    about = "It needs no sentence encoder, and so no download."
    if encoder:
        about = f"It reads the frozen sentence encoder `{encoder.repository}`, downloaded once."
    card = write_card(
        split.sizes(),
        command,
        architecture=ARCHITECTURE,
        about=about,
        keeps="`vocabulary.json` holds their most frequent words.",
        data_notes=config.data_notes,
        scores={"Dev": {TITLES[name]: score for name, score in scores.items()}},
    )
    destination.finish(stored, files, card)
