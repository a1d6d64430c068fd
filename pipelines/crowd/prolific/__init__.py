"""Studies on Prolific, through its API."""
