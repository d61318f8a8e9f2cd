"""Ji et al.'s latent topics and discourse, and the extras that make it `ranker`."""
