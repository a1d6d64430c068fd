"""How unsure a model is, and what asking about it gains (Testoni & Fernández 2024)."""
