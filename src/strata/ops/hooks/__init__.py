"""What each hook does, whatever the harness."""
