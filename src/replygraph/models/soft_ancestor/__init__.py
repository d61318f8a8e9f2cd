"""The soft-ancestor model, for blocks and for live channels."""

ARCHITECTURE = "soft-ancestor"
