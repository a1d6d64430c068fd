"""The resolver for `referents` stages."""
