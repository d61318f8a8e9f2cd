"""Training the matcher, which reads the pairs that the soft-ancestor network proposes."""
