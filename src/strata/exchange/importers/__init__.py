"""Other tools' memory. Each format's module turns files into the values in `items`."""
