"""Rules and trained networks, behind one method."""
