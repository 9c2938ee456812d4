"""Scopes, approval, publishing and other bases."""
