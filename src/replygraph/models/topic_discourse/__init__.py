"""Running Ji et al.'s topic and discourse model, and saying why it ranks as it does."""
