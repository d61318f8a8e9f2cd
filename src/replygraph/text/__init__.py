"""What all models and writers need of text: its words, its names and its safe forms."""
