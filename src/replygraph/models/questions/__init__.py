"""The question model: which messages ask something, which answer it, and whether it was solved."""

ARCHITECTURE = "questions"
TEXT_NETWORK = "text.onnx"  # the file of its folder that reads each text by itself
