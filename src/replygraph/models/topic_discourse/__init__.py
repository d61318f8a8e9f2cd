"""Running Ji et al.'s topic and discourse model, and saying why it ranks as it does."""

# From these sizes of its leaning on, a word is shown as leaning one way, and as surely so.
LEANS, SURE = 0.2, 0.8
