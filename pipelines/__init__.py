"""What happens to dialogues and judgements: one sub-package a step, and the store."""
