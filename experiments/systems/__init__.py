"""What the comparison systems of both papers are made of, and how any of them is trained."""
