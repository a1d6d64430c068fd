"""Whether the labels can be trusted, and what the rest will cost."""
