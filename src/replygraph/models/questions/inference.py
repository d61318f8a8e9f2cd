"""Loading the question model, and running it."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from replygraph.arrays import Floats
from replygraph.encoders import TokenTable
from replygraph.messages import Message
from replygraph.models.base import QuestionModel, QuestionScores
from replygraph.models.folder import CONFIG, NETWORK, TOKEN_TABLE, TOKENIZER, ModelFolder
from replygraph.models.questions import TEXT_NETWORK
from replygraph.models.questions.features import Inputs, featurize, text_inputs

_TEXTS_AT_ONCE = 192  # of about one length, so that they need little padding and fit the cache

Network = Callable[[Inputs], Sequence[Floats]]


def load(folder: ModelFolder, with_table: ModelFolder) -> QuestionModel:
    """The folder has no token table of its own. Its `encoder` has the checksums of that one."""
    if any(with_table.config.files[name] != sum_ for name, sum_ in folder.config.encoder.items()):
        raise folder.damaged(
            CONFIG, f"it was trained with another token table than {with_table.path}"
        )
    table = TokenTable(with_table.read(TOKENIZER), with_table.read(TOKEN_TABLE))
    if featurize([Message(text="")], table).names != folder.config.features:
        raise folder.damaged(CONFIG, "its features are not those of this release")
    reader, network = (partial(folder.session(file).run, None) for file in (TEXT_NETWORK, NETWORK))
    return as_model(reader, network, table)


def as_model(reader: Network, network: Network, table: TokenTable) -> QuestionModel:
    """`reader` gives two vectors for each text, and `network` the probabilities, in their order."""

    def score(messages: Sequence[Message]) -> QuestionScores:
        inputs, _, ids = featurize(messages, table)
        order = np.argsort(list(map(len, ids)), kind="stable")
        batches = np.array_split(order, 1 + (len(ids) - 1) // _TEXTS_AT_ONCE)
        read = [reader(text_inputs([ids[at] for at in each.tolist()], table)) for each in batches]
        for name, parts in zip(("texts", "gists"), zip(*read, strict=True), strict=True):
            inputs[name] = np.concatenate(parts)[np.argsort(order)]
        question, answered, solved, answers, best = map(np.asarray, network(inputs))
        return QuestionScores(question, answered, solved, inputs["candidates"], answers, best)

    return score
