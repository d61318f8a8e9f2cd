"""From a model's scores, and what the input knows, to links and threads."""
