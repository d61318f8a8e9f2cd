"""The experiments of Zhu et al. 2020, with our Masked Hierarchical Transformer."""
