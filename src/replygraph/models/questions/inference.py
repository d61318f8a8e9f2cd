"""Loading the question model, and running it."""

from collections.abc import Callable, Sequence

import numpy as np

from replygraph.arrays import Floats
from replygraph.encoders import TokenTable
from replygraph.messages import Message
from replygraph.models.base import QuestionModel, QuestionScores
from replygraph.models.folder import CONFIG, NETWORK, TOKEN_TABLE, TOKENIZER, ModelFolder
from replygraph.models.questions.features import Inputs, featurize


def load(folder: ModelFolder, with_table: ModelFolder) -> QuestionModel:
    """The folder has no token table of its own. Its `encoder` has the checksums of that one."""
    if any(with_table.config.files[name] != sum_ for name, sum_ in folder.config.encoder.items()):
        raise folder.damaged(
            CONFIG, f"it was trained with another token table than {with_table.path}"
        )
    table = TokenTable(with_table.read(TOKENIZER), with_table.read(TOKEN_TABLE))
    if featurize([Message(text="")], table)[1] != folder.config.features:
        raise folder.damaged(CONFIG, "its features are not those of this release")
    session = folder.session(NETWORK)
    return as_model(lambda inputs: session.run(None, inputs), table)


def as_model(network: Callable[[Inputs], Sequence[Floats]], table: TokenTable) -> QuestionModel:
    """`network` gives the probabilities of `QuestionScores`, in their order."""

    def score(messages: Sequence[Message]) -> QuestionScores:
        inputs = featurize(messages, table)[0]
        question, answered, solved, answers, best = map(np.asarray, network(inputs))
        return QuestionScores(question, answered, solved, inputs["candidates"], answers, best)

    return score
