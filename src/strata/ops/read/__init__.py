"""Briefs, searches, listings and walks."""
