"""The three protocols as example projects. Data only."""
