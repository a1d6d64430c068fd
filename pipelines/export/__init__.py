"""A stage's labels in the formats of other tools."""
