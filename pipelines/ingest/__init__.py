"""From raw logs to stored dialogues."""
