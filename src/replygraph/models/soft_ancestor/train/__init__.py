"""Training the soft-ancestor network."""

from replygraph.models.soft_ancestor.train.adapting import Start
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.training.config import Trainer

TRAINER = Trainer(config=Config, open_start=Start.open)
