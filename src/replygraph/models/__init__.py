"""Rules and trained networks, behind one method. Each architecture is a package here."""
