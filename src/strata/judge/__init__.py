"""Who decides a new record's authority."""
