"""The soft-ancestor model, for blocks and for live channels."""

ARCHITECTURE = "soft-ancestor"

# The files that only its model folders have.
LIVE_NETWORK = "live.onnx"
LIVE_WEIGHTS = "live.safetensors"
MATCHER_EMBEDDINGS = "matcher-embeddings.safetensors"
MATCHER_ENCODER = "matcher-encoder.onnx"
MATCHER_TOKENIZER = "matcher-tokenizer.json"  # if it has more subwords than the token table
