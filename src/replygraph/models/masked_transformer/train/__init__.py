"""Training the Masked Hierarchical Transformer of Zhu et al. 2020."""

from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.training.config import Trainer

TRAINER = Trainer(config=MaskedConfig, needs=("transformers",))
