"""Baselines, uncertainty and help for annotators. Training needs the `models` extra."""
