"""The co-attention model of Ji et al. 2018, over the frozen vectors of sentences."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from replygraph.progress import Progress
from replygraph.training.loop import Checkpoint, Schedule, fit, own_torch_state

from ..networks.co_attention import CoAttender
from .data import Pair
from .word_features import features

_WIDTH, _BATCH, _DROPOUT, _MARGIN = 32, 32, 0.4, 1.0


class CoAttention(nn.Module):
    """An argument against the post. As in the original, word features join the last layer."""

    def __init__(self, inputs: int, sample: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", sample.mean(0))
        self.register_buffer("spread", sample.std(0) + 1e-3)
        self.sentence = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(inputs, _WIDTH), nn.Tanh())
        self.attender = CoAttender(_WIDTH)
        self.output = nn.Linear(_WIDTH + sample.shape[1], 1)
        nn.init.zeros_(self.output.weight)

    def forward(self, posts: Tensor, arguments: Tensor, words: Tensor) -> Tensor:
        """Shapes (items, sentences, inputs), padded with 0, and (items, features)."""
        in_post, in_argument = (each.any(-1) for each in (posts, arguments))
        post, argument = self.sentence(4 * posts), self.sentence(4 * arguments)
        read = self.attender(post, argument, in_post, in_argument)
        read = functional.dropout(read, _DROPOUT, self.training)
        return self.output(torch.cat([read, (words - self.centre) / self.spread], -1))[:, 0]


class Persuasion:
    def __init__(
        self, train: list[Pair], dev: list[Pair], vectors: Mapping[str, np.ndarray]
    ) -> None:
        self.train, self.dev, self.vectors = train, dev, vectors
        self.steps = -(-len(train) // _BATCH)

    def inputs(self, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor, Tensor]:
        """The winners, and then the losers."""
        items = [(p.post, p.winner) for p in pairs] + [(p.post, p.loser) for p in pairs]
        posts, arguments = (
            pad_sequence([torch.from_numpy(self.vectors[text]) for text in side], batch_first=True)
            for side in zip(*items, strict=True)
        )
        return posts, arguments, torch.from_numpy(np.array([features(*item) for item in items]))

    def margins(self, network: nn.Module, pairs: Sequence[Pair]) -> Tensor:
        winners, losers = network(*self.inputs(pairs)).chunk(2)
        return winners - losers

    def losses(self, network: nn.Module, random: np.random.Generator, _: int) -> Iterator[Tensor]:
        for numbers in np.array_split(random.permutation(len(self.train)), self.steps):
            margins = self.margins(network, [self.train[number] for number in numbers])
            yield functional.relu(_MARGIN - margins).mean()

    @torch.no_grad()
    def validate(self, network: nn.Module) -> dict[str, float]:
        # Accuracy on a hundred pairs is too coarse to choose by.
        return {"Hinge": -functional.relu(_MARGIN - self.margins(network, self.dev)).mean().item()}


def co_attention_margins(
    train: list[Pair],
    dev: list[Pair],
    test: list[Pair],
    vectors: Mapping[str, np.ndarray],
    seed: int,
    scratch: Path,
) -> np.ndarray:
    task = Persuasion(train, dev, vectors)
    posts, _, sample = task.inputs(train)
    schedule = Schedule(
        seed=seed, epochs=8, patience=3, learning_rate=3e-3, weight_decay=0.1, averaging=0.9
    )
    with own_torch_state(threads=1):
        network = fit(
            lambda: CoAttention(posts.shape[-1], sample),
            task,
            schedule,
            Checkpoint(scratch / "checkpoint", ""),
            Progress(False),
        ).network
        return task.margins(network, test).detach().numpy()
