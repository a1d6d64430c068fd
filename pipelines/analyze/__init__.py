"""The corpus analyses of four papers, for any project or release that has the fields they need."""
