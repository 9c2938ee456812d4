"""Memory in other formats. Each module turns an `Extract` into a value or into pages."""
