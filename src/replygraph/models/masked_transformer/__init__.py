"""The Masked Hierarchical Transformer of Zhu et al. 2020."""

ARCHITECTURE = "masked-transformer"

# The file that only its model folders have.
ENCODER = "encoder.onnx"
