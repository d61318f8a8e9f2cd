"""The question model: which messages ask something, which answer it, and whether it was solved."""

ARCHITECTURE = "questions"
