"""Running the network over a block in order, since each link shapes the later masks.

With a beam of one this is Zhu et al.'s greedy decoding. Many passages are searched in step, so that
the network sees their windows as one batch.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.encoders import Subwords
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
from replygraph.runtime import on_all_cores

# Gives the logits, of shape (windows, length). A siamese one adds the states of its new messages.
Network = Callable[[dict[str, NDArray[Any]]], Sequence[Floats]]

_BATCH_ROWS = 2048


_Answer = tuple[Floats, Mapping[int, Floats]]


MOST_BEAM = 64

Encode = Callable[[Sequence[str]], Floats]


@dataclass(frozen=True)
class Passage:
    """The targets to link in a conversation, and what is known of it.

    `vectors` has one for each of the ascending rows in `encoded`. A target that has `parents`
    already is scored, but later targets see those and not the guess. `threads` is NEVER if unknown.
    """

    conversation: Conversation
    targets: Sequence[int]
    parents: Structure
    encoded: Indices
    vectors: Floats
    threads: Indices | None = None


@dataclass(frozen=True)
class Link:
    target: int
    parent: int
    candidates: Indices
    probabilities: Floats


@dataclass(frozen=True)
class _Hypothesis:
    """`memory` has the siamese network's state for each row that it has read."""

    structure: list[tuple[int, ...]]
    log_probability: float = 0.0
    links: tuple[Link, ...] = ()
    memory: Mapping[int, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class _Question:
    window: Window
    vectors: Floats
    memory: Mapping[int, Floats]


def search(
    passages: Sequence[Passage], network: Network, *, beam: int = 1, state_width: int = 0
) -> list[tuple[Link, ...]]:
    """Each passage's links. `state_width` is that of a siamese network's state for a message."""
    searches = {number: _search(passage, beam) for number, passage in enumerate(passages)}
    answers: dict[int, Any] = dict.fromkeys(searches)
    results: list[tuple[Link, ...]] = [()] * len(passages)
    while answers:
        asked = {}
        for number, answer in answers.items():
            try:
                asked[number] = searches[number].send(answer)
            except StopIteration as finished:
                results[number] = finished.value
        questions = [question for own in asked.values() for question in own]
        step = _BATCH_ROWS // max((len(each.vectors) for each in questions), default=1)
        batches = (questions[start : start + step] for start in range(0, len(questions), step))
        replies = (reply for batch in batches for reply in _answer(batch, network, state_width))
        answers = {number: [next(replies) for _ in own] for number, own in asked.items()}
    return results


def _search(
    passage: Passage, width: int
) -> Generator[list[_Question], list[_Answer], tuple[Link, ...]]:
    spec = passage.conversation.spec
    remembered = LOOK_BACK if spec.is_tree else spec.window - 1
    beam = [_Hypothesis(list(passage.parents))]
    for target in passage.targets:
        windows = [passage.conversation.window(target, each.structure) for each in beam]
        answers = yield [
            _Question(window, passage.vectors[passage.encoded.searchsorted(window.rows)], h.memory)
            for h, window in zip(beam, windows, strict=True)
        ]
        extended = [
            longer
            for each, window, answer in zip(beam, windows, answers, strict=True)
            for longer in _extend(passage, each, window, answer, width)
        ]
        # Two that differ only in links that no later window holds have the same future.
        distinct: dict[object, _Hypothesis] = {}
        for each in sorted(extended, key=lambda each: -each.log_probability):
            distinct.setdefault(
                tuple(each.structure[max(target + 1 - remembered, 0) : target + 1]), each
            )
        beam = list(distinct.values())[:width]
    return beam[0].links


def _extend(
    passage: Passage, start: _Hypothesis, window: Window, answer: _Answer, width: int
) -> list[_Hypothesis]:
    logits, memory = answer
    target, is_tree = int(window.rows[-1]), passage.conversation.spec.is_tree
    allowed = _allowed(passage, start.structure, window.rows)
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


def _allowed(passage: Passage, structure: Structure, rows: Indices) -> NDArray[np.bool_]:
    """The candidates among a window's rows. The target is one if nothing else is, or in a chat."""
    allowed = np.ones(len(rows), bool)
    allowed[-1] = not passage.conversation.spec.is_tree
    if passage.threads is not None and (own := passage.threads[rows[-1]]) != NEVER:
        allowed[:-1] = [_thread(row, structure, passage.threads) == own for row in rows[:-1]]
        allowed[-1] = False
    allowed[-1] |= not allowed.any()
    return allowed


def _thread(row: int, structure: Structure, threads: Indices) -> int:
    while threads[row] == NEVER and structure[row] and structure[row][0] != row:
        row = structure[row][0]
    return int(threads[row])


def _answer(questions: Sequence[_Question], network: Network, state_width: int) -> list[_Answer]:
    if state_width:
        return _answer_from_memory(questions, network, state_width)
    length = max(len(each.vectors) for each in questions)
    inputs = window_inputs([each.window for each in questions], length)
    logits = network({**inputs, "vectors": padded([each.vectors for each in questions], length)})[0]
    return [(own[-len(each.vectors) :], {}) for own, each in zip(logits, questions, strict=True)]


def _answer_from_memory(
    questions: Sequence[_Question], network: Network, state_width: int
) -> list[_Answer]:
    """Only the end of each window is new to the network: as a rule, the target and one before."""
    windows = [each.window.rows.tolist() for each in questions]
    new = max(
        len(rows) - [row in each.memory for row in rows].index(False)
        for rows, each in zip(windows, questions, strict=True)
    )
    length = max(*map(len, windows), new + 1)  # so that the memory is never an empty array
    memory = np.zeros((len(questions), length - new, state_width), np.float32)
    for own, rows, each in zip(memory, windows, questions, strict=True):
        if old := [each.memory[row] for row in rows[:-new]]:
            own[-len(old) :] = old
    inputs = window_inputs([each.window for each in questions], length)
    inputs["mask"] = np.ascontiguousarray(inputs["mask"][:, -new:])
    inputs["vectors"] = padded([each.vectors[-new:] for each in questions], new)
    logits, states = network({**inputs, "memory": memory})
    answers: list[_Answer] = []
    for own, fresh, rows, each in zip(logits, states, windows, questions, strict=True):
        # The target's state is of no use later, since it has no ancestors yet.
        kept = dict(zip(rows[-2::-1], fresh[-2::-1], strict=False))
        kept.update((row, each.memory[row]) for row in rows if row in each.memory)
        answers.append((own[-len(rows) :], kept))
    return answers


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
