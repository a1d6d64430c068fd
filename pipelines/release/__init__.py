"""Versioned corpora: writing, checking, comparing and publishing them."""
