"""From judgements to labels, agreement and a report."""
