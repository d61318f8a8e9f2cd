"""Loading a masked transformer, and linking a block with it.

Targets are linked in order, since each link shapes the later masks. With a beam of one this is Zhu
et al.'s greedy decoding.
"""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.encoders import Encoder
from replygraph.models.base import LOOK_BACK, Block, Model, Scores
from replygraph.models.folder import CONFIG, NETWORK, TOKENIZER, ModelFolder
from replygraph.models.masked_transformer import ENCODER
from replygraph.models.masked_transformer.features import kummerfeld_names
from replygraph.models.masked_transformer.windows import (
    Conversation,
    Structure,
    Window,
    WindowSpec,
    padded,
    window_inputs,
)
from replygraph.text.subwords import Subwords

MOST_BEAM = 64
_BATCH_ROWS = 2048  # messages in all the windows of one call of the network

# Gives the logits, of shape (windows, length). A siamese one adds the states of its new messages.
Network = Callable[[dict[str, NDArray[Any]]], Sequence[Floats]]
# By row, the siamese network's state for each message that it has read. Otherwise it is empty.
_Memory = Mapping[int, Floats]
# What the network makes of one window: the logits of its rows, and the memory for the next.
_Output = tuple[Floats, _Memory]


@dataclass(frozen=True)
class Passage:
    """The targets to link in a conversation, and what is known of it.

    `embeddings` has one for each of the ascending `rows`. A target that has `parents` already is
    scored, but later targets see those and not the guess. `threads` is NEVER where unknown.
    """

    conversation: Conversation
    targets: Sequence[int]
    parents: Structure
    rows: Indices
    embeddings: Floats
    threads: Indices | None = None


@dataclass(frozen=True)
class Link:
    """The parent that a target was given, and the candidates that it was chosen from, as rows."""

    target: int
    parent: int
    candidates: Indices
    probabilities: Floats


@dataclass(frozen=True)
class _Hypothesis:
    """One entry of the beam: a way to link the targets so far."""

    structure: list[tuple[int, ...]]
    log_probability: float = 0.0
    links: tuple[Link, ...] = ()
    memory: _Memory = field(default_factory=dict)


@dataclass(frozen=True)
class _Request:
    """A window that a search wants scored, with the embeddings of its rows."""

    window: Window
    embeddings: Floats
    memory: _Memory


def load(name: str, folder: ModelFolder) -> Model:
    """The model in a folder, once its config is seen to fit its network."""
    with folder.parsing():
        spec = WindowSpec.from_stored(folder.config.features)
        limit, beam = int(folder.config.encoder["subwords"]), folder.config.settings["beam"]
        if type(beam) is not int or not 1 <= beam <= MOST_BEAM:
            raise ValueError(f"'beam' must be a whole number from 1 to {MOST_BEAM}")
    folder.require_features(spec.pair_features, kummerfeld_names())
    subwords = Subwords(folder.read(TOKENIZER), limit)
    encoder, network = folder.session(ENCODER), folder.session(NETWORK)
    # The last axis of each of the network's inputs.
    widths = {each.name: each.shape[-1] for each in network.get_inputs()}
    if widths.get("features", 0) != len(spec.pair_features) or ("memory" in widths) != spec.siamese:
        raise folder.damaged(CONFIG, f"its features are not those that {NETWORK} reads")
    if spec.window != folder.config.settings.get("window"):
        raise folder.damaged(CONFIG, f"its window is not the one that {NETWORK} learned")

    encode = partial(Encoder(encoder, subwords, widths["vectors"]).encode, most_padding=None)

    def run(inputs: dict[str, NDArray[Any]]) -> list[Floats]:
        return list(network.run(None, {key: inputs[key] for key in widths}))

    find = partial(search, network=run, beam=beam, state_width=widths.get("memory", 0))
    return MaskedTransformerModel(name, spec, encode, find)


class MaskedTransformerModel(Model):
    """`encode` gives the embeddings of texts. `search` is the function below, with a network."""

    def __init__(
        self,
        name: str,
        spec: WindowSpec,
        encode: Callable[[Sequence[str]], Floats],
        search: Callable[[Sequence[Passage]], list[tuple[Link, ...]]],
    ) -> None:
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
            embeddings = self.encode(conversation.texts(rows))  # once for all targets
            threads = block.known_threads[lines]
            passage = Passage(conversation, targets, known, rows, embeddings, threads)
            (links,) = self.search([passage])

        candidates = np.full((len(lines), self.spec.window), NEVER)
        probabilities = np.zeros(candidates.shape, np.float32)
        choices = np.full(len(lines), NEVER)
        for link in links:
            candidates[link.target, : len(link.candidates)] = lines[link.candidates]
            probabilities[link.target, : len(link.candidates)] = link.probabilities
            choices[link.target] = lines[link.parent]
        wanted = lines.searchsorted(block.targets)
        return Scores(candidates[wanted], probabilities[wanted], choices[wanted])


def search(
    passages: Sequence[Passage], network: Network, *, beam: int = 1, state_width: int = 0
) -> list[tuple[Link, ...]]:
    """Each passage's links. `state_width` is that of a siamese network's state for a message.

    The passages are searched in step, so that the network sees their windows as one batch.
    """
    searches = [_beam_search(passage, beam) for passage in passages]
    results: list[tuple[Link, ...]] = [()] * len(passages)
    # What to send to each unfinished search. None starts it.
    outputs: dict[int, Any] = dict.fromkeys(range(len(passages)))
    while outputs:
        waiting = {}
        for number, own in outputs.items():
            try:
                waiting[number] = searches[number].send(own)
            except StopIteration as finished:
                results[number] = finished.value
        requests = [request for own in waiting.values() for request in own]
        scored = _run_in_batches(requests, network, state_width)
        outputs = {number: [next(scored) for _ in own] for number, own in waiting.items()}
    return results


def _beam_search(
    passage: Passage, width: int
) -> Generator[list[_Request], list[_Output], tuple[Link, ...]]:
    """For each target it yields the window of each hypothesis, and is sent their outputs."""
    spec = passage.conversation.spec
    look_back = LOOK_BACK if spec.is_tree else spec.window - 1
    beam = [_Hypothesis(list(passage.parents))]
    for target in passage.targets:
        requests = []
        for hypothesis in beam:
            window = passage.conversation.window(target, hypothesis.structure)
            embeddings = passage.embeddings[passage.rows.searchsorted(window.rows)]
            requests.append(_Request(window, embeddings, hypothesis.memory))
        outputs = yield requests
        extended = []
        for hypothesis, request, output in zip(beam, requests, outputs, strict=True):
            extended += _extend(passage, hypothesis, request.window, output, width)
        # Two that differ only in links that no later window holds have the same future.
        recent = slice(max(target + 1 - look_back, 0), target + 1)
        distinct: dict[object, _Hypothesis] = {}
        for hypothesis in sorted(extended, key=lambda each: -each.log_probability):
            distinct.setdefault(tuple(hypothesis.structure[recent]), hypothesis)
        beam = list(distinct.values())[:width]
    return beam[0].links


def _extend(
    passage: Passage, start: _Hypothesis, window: Window, output: _Output, width: int
) -> list[_Hypothesis]:
    """The hypothesis `start`, continued with each of the target's `width` best parents."""
    logits, memory = output
    target, is_tree = int(window.rows[-1]), passage.conversation.spec.is_tree
    allowed = _candidate_mask(passage, start.structure, window.rows)
    candidates = window.rows[allowed]
    # Equation 1 is a softmax. Equation 2 has a sigmoid for each, here scaled to add up to 1.
    scores = logits[allowed] if is_tree else log_expit(logits[allowed])
    scores = scores - np.logaddexp.reduce(scores)
    extended = []
    for index in np.argsort(-logits[allowed], kind="stable")[:width]:
        link = Link(target, int(candidates[index]), candidates, np.exp(scores))
        structure = start.structure.copy()
        structure[target] = passage.parents[target] or (link.parent,)
        total = start.log_probability + float(scores[index])
        extended.append(_Hypothesis(structure, total, (*start.links, link), memory))
    return extended


def _candidate_mask(passage: Passage, structure: Structure, rows: Indices) -> NDArray[np.bool_]:
    """The candidates among a window's rows. The target is one if nothing else is, or in a chat."""
    allowed = np.ones(len(rows), bool)
    allowed[-1] = not passage.conversation.spec.is_tree
    if passage.threads is not None and (own := passage.threads[rows[-1]]) != NEVER:
        allowed[:-1] = [_known_thread(row, structure, passage.threads) == own for row in rows[:-1]]
        allowed[-1] = False
    if not allowed.any():
        allowed[-1] = True
    return allowed


def _known_thread(row: int, structure: Structure, threads: Indices) -> int:
    """That of the row, or else of its nearest ancestor that has one."""
    while threads[row] == NEVER and structure[row] and structure[row][0] != row:
        row = structure[row][0]
    return int(threads[row])


def _run_in_batches(
    requests: Sequence[_Request], network: Network, state_width: int
) -> Iterator[_Output]:
    size = _BATCH_ROWS // max((len(each.embeddings) for each in requests), default=1)
    for start in range(0, len(requests), size):
        batch = requests[start : start + size]
        if state_width:
            yield from _run_siamese(batch, network, state_width)
            continue
        length = max(len(each.embeddings) for each in batch)
        inputs = window_inputs([each.window for each in batch], length)
        inputs["vectors"] = padded([each.embeddings for each in batch], length)
        for logits, request in zip(network(inputs)[0], batch, strict=True):
            yield logits[-len(request.embeddings) :], {}


def _run_siamese(requests: Sequence[_Request], network: Network, state_width: int) -> list[_Output]:
    """Only the end of each window is new to the network: as a rule, the target and one before."""
    windows = [each.window.rows.tolist() for each in requests]
    new = max(
        len(rows) - [row in each.memory for row in rows].index(False)
        for rows, each in zip(windows, requests, strict=True)
    )
    length = max(*map(len, windows), new + 1)  # so that the memory is never an empty array
    memory = np.zeros((len(requests), length - new, state_width), np.float32)
    for own, rows, each in zip(memory, windows, requests, strict=True):
        old = [each.memory[row] for row in rows[:-new]]
        if old:
            own[-len(old) :] = old
    inputs = window_inputs([each.window for each in requests], length)
    inputs["mask"] = np.ascontiguousarray(inputs["mask"][:, -new:])
    inputs["vectors"] = padded([each.embeddings[-new:] for each in requests], new)
    logits, states = network({**inputs, "memory": memory})
    outputs: list[_Output] = []
    for own, fresh, rows, each in zip(logits, states, windows, requests, strict=True):
        # The target's state is of no use later, since it has no ancestors yet.
        kept = dict(zip(rows[-2::-1], fresh[-2::-1], strict=False))
        kept.update((row, each.memory[row]) for row in rows if row in each.memory)
        outputs.append((own[-len(rows) :], kept))
    return outputs
