"""The tables of paid work: panels, studies and the ledger. A change here needs a migration."""
