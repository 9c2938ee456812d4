"""Reviewing a change: guards, and what it does to the ledger."""
