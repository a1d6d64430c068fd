"""Help from models while people annotate. Each use is logged, and a release states it."""
