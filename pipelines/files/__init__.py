"""Reading the files that people have, and writing files that are safe to open."""
