"""Training the topic and discourse model: its settings, corpus, network, objectives and run."""

from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.models.topic_discourse.train.corpus import read_corpus
from replygraph.training.config import Trainer

TRAINER = Trainer(config=TopicConfig, read=read_corpus)
