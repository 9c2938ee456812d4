"""Where vectors are kept: a local file, pgvector or Qdrant."""
