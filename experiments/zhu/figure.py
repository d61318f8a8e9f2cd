"""Figure 4: graph accuracy by the depth of the ancestor mask, and of the temporal mask."""

from matplotlib.figure import Figure

from ..command import save_figure
from ..tables import markdown
from .data import reddit
from .runs import Runs
from .systems import small

_DEPTHS = {"1": 1, "2": 2, "4": 4, "8": 8, "all": None}
_MASKS = {"ancestor": "Ancestor depth d", "temporal": "Temporal depth t"}
_WAYS = {True: "positions", False: "no positions"}


def figure_4(runs: Runs) -> str:
    """Draws the figure, and gives its values as a table."""
    figure = Figure(figsize=(8, 3), layout="constrained")
    panels = figure.subplots(1, len(_MASKS), sharey=True)
    first = runs.outcome("first", reddit).scores["parent_accuracy"]
    rows = []
    for panel, (mask, title) in zip(panels, _MASKS.items(), strict=True):
        for positions, way in _WAYS.items():
            masked = (small(mask=mask, mask_depth=d, positions=positions) for d in _DEPTHS.values())
            accuracies = [runs.outcome(each, reddit).scores["parent_accuracy"] for each in masked]
            panel.plot(list(_DEPTHS), accuracies, "o-" if positions else "s--", label=way)
            rows.append([f"{title}, {way}", *(f"{each:.1f}" for each in accuracies)])
        panel.axhline(first, color="grey", linestyle=":", label="predict first")
        panel.set_xlabel(title)
    panels[0].set_ylabel("Graph accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    save_figure(figure, "masked-transformer-depths.svg")
    return markdown(["Graph accuracy", *_DEPTHS], rows)
