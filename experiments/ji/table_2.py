"""The paper's comparison, with its figures in brackets."""

from ..tables import Row, against_chance, by_wilcoxon, comparison
from .runs import Runs
from .systems import SETS, DataSet, neural

SCORES = {"hits_at_1": "Hits@1", "hits_at_2": "Hits@2", "mrr": "MRR"}
SHIPPED = "ranker"

# For ChangeMyView, and for customer service.
_PAPER = {
    "Position": ("24.68 24.68 24.68", "49.13 49.13 49.13"),
    "Embedding_Sim": ("22.77 45.00 48.66", "17.01 39.06 44.04"),
    "LDA_Disc": ("24.68 42.99 47.77", "26.39 49.65 52.40"),
    "MaLSTM": ("29.87 42.99 50.91", "43.58 72.40 65.80"),
    "CoAttention": ("47.72 68.31 67.26", "51.56 79.17 71.77"),
    "RPN": ("46.45 67.21 66.22", "52.95 80.21 72.69"),
    "Match_RNN": ("49.45 71.58 68.79", "50.00 80.38 71.13"),
    "Match_AE": ("51.82 74.77 70.50", "52.78 82.12 72.88"),
    "Match_VAE": ("53.19 73.95 71.11", "52.60 81.42 72.70"),
    "Match_DVAE": ("47.45 69.95 67.34", "53.82 82.81 73.65"),
    "Topic_Only, as published": ("58.20 76.14 73.78", "42.53 69.10 64.11"),
    "Discourse_Only, as published": ("41.44 63.02 62.20", "48.96 76.04 69.76"),
    "The model, as published": ("59.74 76.23 74.41", "64.93 84.20 79.23"),
}
_GAMMAS = {"Topic_Only": 1.0, "Discourse_Only": 0.0, "The model": 0.5}


def table_2(runs: Runs) -> str:
    return "\n\n".join(_of_set(runs, data) for data in SETS)


def _of_set(runs: Runs, data: DataSet) -> str:
    outcomes = {
        "Position": runs.outcome(data.position_rule, data, "test"),
        "Embedding_Sim": runs.embedding_sim(data, "test"),
        "LDA_Disc": runs.lda_disc(data, "test"),
        **{title: runs.outcome(system, data, "test") for title, system in neural(data).items()},
    }
    for published, way in ((True, "as published"), (False, "with our changes")):
        for name, gamma in _GAMMAS.items():
            model = runs.model(data, published=published, gamma=gamma)
            outcomes[f"{name}, {way}"] = runs.outcome(model, data, "test")
    paper = {title: figures[SETS.index(data)] for title, figures in _PAPER.items()}
    rows = [Row(title, outcome, paper.get(title, "")) for title, outcome in outcomes.items()]
    chance = Row("Chance", runs.chance(data, "test"))
    shipped = Row(f"`{SHIPPED}`", runs.outcome(SHIPPED, data, "test"))
    table = comparison(
        f"`{data.folder}/pairs` test",
        SCORES,
        [chance, *rows],
        shipped=shipped,
        main="hits_at_1",
        test=by_wilcoxon,
    )
    return f"{table}\n\n{against_chance(rows, chance, 'hits_at_1')}"
