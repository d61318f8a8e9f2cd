"""Rules and trained networks, behind one method. Each architecture is a package here."""

# Each architecture's package. It has `inference.load` and `train.TRAINER`, and is imported
# only on use. The first is the default.
ARCHITECTURES = {
    "soft-ancestor": "replygraph.models.soft_ancestor",
    "masked-transformer": "replygraph.models.masked_transformer",
    "topic-discourse": "replygraph.models.topic_discourse",
}
DEFAULT_ARCHITECTURE = next(iter(ARCHITECTURES))
