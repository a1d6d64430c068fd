"""Reading judgements that were made elsewhere."""
