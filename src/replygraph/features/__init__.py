"""Messages to arrays. Training and linking share this one implementation."""
