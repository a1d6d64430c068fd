"""Where a project keeps its dialogues, items, workers and judgements."""
