"""Setting up a base, and wiring in harnesses."""
