"""What a ranker knows of a candidate beyond topics and roles: a file for each extra."""
