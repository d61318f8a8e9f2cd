"""Training a comparison system once, with the word vectors of its data set."""

import io
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from torch import Tensor

from replygraph import ReplyGraphError
from replygraph.files import write_file
from replygraph.models.topic_discourse.features import Lexicon
from replygraph.progress import Progress

from ..results import Results, stamp
from .choices import Batch, Choices
from .system import System, train
from .words import Words, learn_words, read_glove


class SystemRuns(Results):
    def words_name(self, data: str, *, english: bool = True) -> str:
        if self.glove is None or not english:
            return data
        if not self.glove.is_file():
            raise ReplyGraphError(f"{self.glove}: no such file")
        return f"{data} with {self.glove.stem} {stamp(str(self.glove.stat().st_size))}"

    def words(
        self, data: str, texts: Callable[[], Sequence[str]], *, english: bool = True
    ) -> Words:
        """`texts` gives the training text. The user's GloVe file serves the English sets."""
        file = self.folder / f"words of {self.words_name(data, english=english)}.npz"
        if not file.exists():
            made = read_glove(self.glove, texts()) if self.glove and english else None
            _save_words(made or learn_words(texts()), file)
        return _load_words(file)

    def trained(
        self, run: str, system: System, words: Words, choices: Callable[[str], Choices]
    ) -> Callable[[Batch], Tensor]:
        """`choices` gives those of "train" and of "dev"."""
        if (key := self.checkpoint(run)) not in _LATEST:
            with self.training(run):
                parts = choices("train"), choices("dev")
                network = train(system, words, *parts, key, Progress(True)).finished()
            _LATEST.clear()
            _LATEST[key] = network
        return _LATEST[key]


_LATEST: dict[Path, Callable[[Batch], Tensor]] = {}  # a system may have two test sets


def _save_words(words: Words, file: Path) -> None:
    content = io.BytesIO()
    np.savez(content, lexicon=words.lexicon.to_json(), vectors=words.known_vectors)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_file(file, content.getvalue())


@cache
def _load_words(file: Path) -> Words:
    with np.load(file) as stored:
        return Words(Lexicon.from_json(stored["lexicon"].item()), stored["vectors"])
