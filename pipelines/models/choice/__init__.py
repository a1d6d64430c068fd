"""Models for `choice` stages: the intent and clarification baselines."""
