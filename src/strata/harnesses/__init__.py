"""What Strata knows about each agent harness."""
