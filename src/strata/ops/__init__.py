"""The operations. Each is defined once, and every face is derived from that definition."""
