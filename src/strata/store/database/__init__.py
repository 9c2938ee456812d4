"""The ledger in PostgreSQL, which any number of servers follow."""
