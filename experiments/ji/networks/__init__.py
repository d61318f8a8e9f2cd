"""The networks that Ji et al. compare with."""
