"""Choosing, budgeting and rendering what an agent is shown."""
