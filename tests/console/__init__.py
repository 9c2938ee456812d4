"""A package, so that its modules can share fixtures that end with them."""
