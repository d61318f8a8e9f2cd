"""Training the question model."""
