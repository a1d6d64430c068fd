"""What things are: dialogues, items, the project file, question kinds and their answers."""
