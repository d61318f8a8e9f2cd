"""From a split to a finished model folder: training a new model, or adapting one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from replygraph.encoders import ENCODERS
from replygraph.errors import logger
from replygraph.evaluation.fingerprints import sample_fingerprints
from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.metrics import TITLES
from replygraph.models import folder
from replygraph.models.soft_ancestor import ARCHITECTURE
from replygraph.models.soft_ancestor.calibration import Calibration
from replygraph.models.soft_ancestor.inference import SoftAncestorModel
from replygraph.models.soft_ancestor.matcher import Matcher
from replygraph.models.soft_ancestor.train.adapting import Outcome, Start, judge, recalibrate
from replygraph.models.soft_ancestor.train.calibrating import Cases
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import has_few_links
from replygraph.models.soft_ancestor.train.stages import Stages
from replygraph.models.soft_ancestor.train.task import as_model, dev_parts, scores_by_community
from replygraph.progress import Progress
from replygraph.training.destination import Destination, write_card
from replygraph.training.loop import own_torch_state
from replygraph.training.splits import Split

_LEAST_LINKS_TO_CALIBRATE = 300
_LEAST_LABELS_TO_TUNE = 200  # with fewer, a network learns their accidents


def run(
    split: Split, config: Config, destination: Destination, command: str, progress: Progress
) -> None:
    """Train a new model."""
    destination.create()
    progress.say(split.summary())
    stages = Stages(split, config, destination, progress)
    featurizer, matcher = stages.featurizer, None
    files = {folder.VOCABULARY: json.dumps(featurizer.vocabulary.words).encode()}
    if featurizer.table:
        table = featurizer.table
        files |= {folder.TOKENIZER: table.tokenizer, folder.TOKEN_TABLE: table.table}
    if config.matcher == "none":
        with own_torch_state(threads=1):  # sums differ with the number of threads
            network = stages.network()
    else:
        network, of_matcher = stages.reading_network()
        files |= of_matcher
        matcher = Matcher.of(files)
    with own_torch_state(threads=1):
        live = stages.live_network(network, matcher) if config.live_epochs else None

    progress.say("Calibrating, and exporting to ONNX.")
    with own_torch_state(threads=1):
        model = _calibrated(as_model(network, featurizer, matcher), split.dev, config)
        features = asdict(featurizer.spec) | model.calibration.stored()
        files |= stages.files(network)
        if live:
            for_live = as_model(live, replace(featurizer, live=True), matcher)
            features |= _calibrated(for_live, split.dev, config).calibration.stored(live=True)
            files |= stages.files(live, live=True)
        scores = {
            f"`{community}`" if community else "Dev": {TITLES[key]: own[key] for key in own}
            for community, own in scores_by_community(model, split.dev).items()
        }
    seen = {*sample_fingerprints(split.train), *stages.earlier_fingerprints()}
    files[folder.FINGERPRINTS] = json.dumps(sorted(seen)).encode()
    stored = folder.ModelConfig(
        format_version=folder.FORMAT_VERSION,
        architecture=ARCHITECTURE,
        features=features,
        encoder=asdict(ENCODERS[config.encoder]) if config.encoder in ENCODERS else None,
        settings=config.stored(),
    )
    keeps = "`vocabulary.json` holds their most frequent words."
    if config.matcher_start:
        keeps = f"It went on from `{config.matcher_start}`, whose vocabulary it keeps."
    destination.finish(stored, files, _card(split, config, command, keeps, scores))


def _calibrated(
    model: SoftAncestorModel, dev: Sequence[LabelledChannel], config: Config
) -> SoftAncestorModel:
    """Labels here and there are no fair sample, and are left out."""
    cases = Cases.of(model, [part for part in dev_parts(dev) if not has_few_links(part)], config)
    lean = config.live_click_lean if model.featurizer.live else None
    calibration = Calibration(click_lean=config.click_lean if lean is None else lean)
    if cases and len(cases.gold) >= _LEAST_LINKS_TO_CALIBRATE:
        calibration = cases.fit(calibration)
    # Dev is of the communities that it learned from. In others it is too sure, and starts too few.
    calibration = replace(
        calibration,
        temperature=round(calibration.temperature * config.temperature_factor, 2),
        start_lean=round(calibration.start_lean + config.extra_start_lean, 2),
    )
    return replace(model, calibration=calibration)


def adapt(
    start: Start,
    split: Split,
    config: Config,
    destination: Destination,
    command: str,
    progress: Progress,
) -> None:
    """Change `start` only as far as the held-back labels show a gain.

    Its networks are fine-tuned if there are labels enough. If that is no gain, its calibration is
    fitted anew, and if that is none either, it is saved as it was. A matcher always stays.
    """
    destination.create()
    progress.say(split.summary())
    stored, matcher = start.folder.config, start.model.matcher
    config = replace(config, matcher=stored.settings.get("matcher", "none"), matcher_start="")
    matcher = matcher and replace(matcher, memory={})
    first = replace(start.model, matcher=matcher)
    first_live = replace(first.open_live() if first.open_live else first, matcher=matcher)
    files = {name: start.folder.read(name) for name in stored.files}
    outcome: Outcome | None = None
    if sum(len(part.scored) for part in split.train) >= _LEAST_LABELS_TO_TUNE:
        with own_torch_state(threads=1):
            stages = Stages(split, config, destination, progress, start.folder)
            network = stages.network(matcher)
            progress.say("Linking what was held back, before and after.")
            tuned = as_model(network, stages.featurizer, matcher)
            tuned = replace(tuned, calibration=first.calibration)
            outcome = judge(start.name, first, tuned, split.dev)
            if outcome.is_better:
                files |= stages.files(network)
                stored = replace(stored, settings=config.stored())
            else:
                progress.say(f"Fine-tuning showed no gain. {' '.join(outcome.lines)}")
            if outcome.is_better and config.live_epochs:
                live = stages.live_network(network, matcher)
                tuned = as_model(live, replace(stages.featurizer, live=True), matcher)
                tuned = replace(tuned, calibration=Calibration.read(start.folder, live=True))
                if not judge(start.name, first_live, tuned, split.dev).is_worse:
                    files |= stages.files(live, live=True)
    if not (outcome and outcome.is_better):
        progress.say("Fitting the calibration.")
        calibration, outcome = recalibrate(start.name, first, split, config)
        if outcome.is_better:
            features = {**stored.features, **calibration.stored()}
            if first.open_live:
                for_live = recalibrate(start.name, first_live, split, config)[0]
                features |= for_live.stored(live=True)
            stored = replace(stored, format_version=folder.FORMAT_VERSION, features=features)
    keeps = f"That changed nothing: it is `{start.name}`, whose card names its data."
    if outcome.is_better:
        seen = {*sample_fingerprints(split.train), *start.model.fingerprints}
        files[folder.FINGERPRINTS] = json.dumps(sorted(seen)).encode()
        keeps = (
            f"It started from `{start.name}`, whose card names the rest of its data, "
            "and whose vocabulary it keeps."
        )
    scores = {"Before": outcome.before, "After" if outcome.is_better else "Tried": outcome.after}
    destination.finish(stored, files, _card(split, config, command, keeps, scores, outcome.verdict))
    for line in outcome.lines:
        progress.say(line)
    if outcome.is_better:
        progress.say(outcome.verdict)
    else:
        logger.warning("%s", outcome.verdict)


def _card(
    split: Split,
    config: Config,
    command: str,
    keeps: str,
    scores: Mapping[str, Mapping[str, float]],
    verdict: str = "",
) -> str:
    about = "It needs no download."
    if encoder := ENCODERS.get(config.encoder):
        about = f"It reads the frozen sentence encoder `{encoder.repository}`, downloaded once."
    if config.matcher != "none":
        about += f" Its matcher is fine-tuned from `{config.matcher}`."
    return write_card(
        split.sizes(),
        command,
        architecture=ARCHITECTURE,
        about=about,
        keeps=keeps,
        data_notes=config.data_notes,
        scores=scores,
        verdict=verdict,
    )
