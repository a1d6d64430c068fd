"""Turns dialogues, or an earlier stage's labels, into items."""
