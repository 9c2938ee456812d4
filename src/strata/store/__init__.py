"""Ledgers, the index, git, configuration and secret scanning."""
