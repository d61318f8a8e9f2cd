"""The Masked Hierarchical Transformer of Zhu et al. 2020."""
