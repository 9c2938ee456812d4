"""Benchmarks. They drive the shipped interfaces, and time each beside a baseline."""
