"""The BIO tagger for `spans` stages."""
