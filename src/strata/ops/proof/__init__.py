"""Receipts, verdicts, contracts, signatures and the record of them."""
