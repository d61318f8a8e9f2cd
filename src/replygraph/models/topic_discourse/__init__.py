"""Running Ji et al.'s topic and discourse model, and saying why it ranks as it does."""

# The file that only its model folders have.
LATENTS = "latents.onnx"
