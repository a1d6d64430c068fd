"""A project: its file, its database, and keeping the two in step."""
