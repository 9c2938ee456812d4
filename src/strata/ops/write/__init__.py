"""Filing records and changing them."""
