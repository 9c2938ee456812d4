"""A team on real git, driven by a seed. `test_simulation.py` says how to run and replay it."""
