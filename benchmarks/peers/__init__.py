"""Scripts that run in the environment of another tool."""
