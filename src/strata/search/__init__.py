"""Keyword search, embeddings, vectors and their fusion."""
