"""Running Zhu et al.'s Masked Hierarchical Transformer over a block."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.kummerfeld import kummerfeld_names
from replygraph.features.runtime import on_all_cores
from replygraph.features.subwords import Subwords
from replygraph.features.windows import Conversation, WindowSpec
from replygraph.models.base import Block, Model, Scores
from replygraph.models.folder import CONFIG, ENCODER, NETWORK, TOKENIZER, ModelFolder
from replygraph.models.structure_search import Link, Passage, search

ARCHITECTURE = "masked-transformer"
MOST_BEAM = 64

Encode = Callable[[Sequence[str]], Floats]
Search = Callable[[Sequence[Passage]], list[tuple[Link, ...]]]


class MaskedTransformerModel(Model):
    def __init__(self, name: str, spec: WindowSpec, encode: Encode, search: Search) -> None:
        self.name = name
        self.spec, self.encode, self.search = spec, encode, search

    def score(self, block: Block) -> Scores:
        conversation = Conversation(block.messages, self.spec)
        lines = conversation.lines
        known = conversation.structure([(parent,) for parent in block.known_parents.tolist()])
        # The context is linked too, since it holds the ancestors of the first targets.
        last = lines.searchsorted(block.targets[-1])
        targets = [row for row in range(last + 1) if not known[row]]
        links: tuple[Link, ...] = ()
        if targets:
            rows = conversation.reach(targets)
            vectors = self.encode(conversation.texts(rows))  # once for all targets
            threads = block.known_threads[lines]
            (links,) = self.search([Passage(conversation, targets, known, rows, vectors, threads)])
        return self._scores(links, lines, block.targets)

    def _scores(self, links: Sequence[Link], lines: Indices, targets: Indices) -> Scores:
        candidates = np.full((len(lines), self.spec.window), NEVER)
        probabilities = np.zeros(candidates.shape, np.float32)
        choices = np.full(len(lines), NEVER)
        for link in links:
            candidates[link.target, : len(link.candidates)] = lines[link.candidates]
            probabilities[link.target, : len(link.candidates)] = link.probabilities
            choices[link.target] = lines[link.parent]
        rows = lines.searchsorted(targets)
        return Scores(candidates[rows], probabilities[rows], choices[rows])


def load(name: str, folder: ModelFolder) -> Model:
    with folder.parsing():
        spec = window_spec(folder.config.features)
        limit, beam = int(folder.config.encoder["subwords"]), folder.config.settings["beam"]
        if type(beam) is not int or not 1 <= beam <= MOST_BEAM:
            raise ValueError(f"'beam' must be a whole number from 1 to {MOST_BEAM}")
    folder.require_features(spec.pair_features, kummerfeld_names())
    subwords = Subwords(folder.read(TOKENIZER), limit)
    encoder, network = folder.session(ENCODER), folder.session(NETWORK)
    widths = {each.name: each.shape[-1] for each in network.get_inputs()}
    if (widths.get("features", 0), "memory" in widths) != (len(spec.pair_features), spec.siamese):
        raise folder.damaged(CONFIG, f"its features are not those that {NETWORK} reads")
    if spec.window != folder.config.settings.get("window"):
        raise folder.damaged(CONFIG, f"its window is not the one that {NETWORK} learned")

    def encode(texts: Sequence[str]) -> Floats:
        vectors = np.empty((len(texts), widths["vectors"]), np.float32)

        def encode_batch(batch: tuple[Indices, Indices, Indices]) -> None:
            members, ids, real = batch
            vectors[members] = encoder.run(None, {"ids": ids, "real": real})[0]

        on_all_cores(encode_batch, list(subwords.batches(texts)))
        return vectors

    def run(inputs: dict[str, NDArray[Any]]) -> list[Floats]:
        return list(network.run(None, {key: inputs[key] for key in widths}))

    find = partial(search, network=run, beam=beam, state_width=widths.get("memory", 0))
    return MaskedTransformerModel(name, spec, encode, find)


def window_spec(stored: Any) -> WindowSpec:
    return WindowSpec(
        structure=stored["structure"],
        window=int(stored["window"]),
        mask=stored["mask"],
        mask_depth=None if stored["mask_depth"] is None else int(stored["mask_depth"]),
        authors=bool(stored["authors"]),
        pair_features=tuple(map(str, stored["pair_features"])),
        bots=tuple(map(str, stored["bots"])),
        siamese=bool(stored["siamese"]),
    )
