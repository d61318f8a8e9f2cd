"""The networks that Zhu et al. compare with."""
