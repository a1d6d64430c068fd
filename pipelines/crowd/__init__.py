"""Paid crowds: panel links, Prolific, MTurk's formats and protocol, and the ledger of them all."""
