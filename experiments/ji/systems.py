"""The two data sets, and the neural rows of the paper's Table 2."""

from typing import Any, NamedTuple

from ..systems.losses import hinge, softmax
from ..systems.system import System
from .networks.autoencoders import MatchAE, MatchDVAE, MatchVAE
from .networks.recurrent import RPN, CoAttention, MaLSTM, MatchRNN


class DataSet(NamedTuple):
    """`topics` and `roles` are the paper's K and D. `limit` is the words read of an utterance."""

    folder: str
    recipe: str
    position_rule: str
    title: str
    topics: int
    roles: int
    limit: int
    english: bool


CMV = DataSet("cmv", "cmv", "first", "ChangeMyView", 50, 5, 45, english=True)
CHINESE = DataSet("chinese", "dialogues", "previous", "Chinese consultations", 10, 3, 24, False)
SETS = (CMV, CHINESE)


def _system(network: type, data: DataSet, loss: Any = hinge, **settings: Any) -> System:
    settings = {"limit": data.limit, **settings}
    return System(network=network, settings=settings, loss=loss, epochs=12, learning_rate=3e-3)


def match_dvae(data: DataSet, **changes: int) -> System:
    return _system(MatchDVAE, data, **{"topics": data.topics, "roles": data.roles, **changes})


def neural(data: DataSet) -> dict[str, System]:
    return {
        "MaLSTM": _system(MaLSTM, data),
        "CoAttention": _system(CoAttention, data),
        "RPN": _system(RPN, data, loss=softmax),
        "Match_RNN": _system(MatchRNN, data),
        "Match_AE": _system(MatchAE, data),
        "Match_VAE": _system(MatchVAE, data),
        "Match_DVAE": match_dvae(data),
    }
