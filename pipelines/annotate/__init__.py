"""Handing items to workers and taking their answers. Nothing here loads pandas."""
