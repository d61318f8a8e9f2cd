"""Training the soft-ancestor network."""
