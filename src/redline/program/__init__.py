"""Facts about each file, and look-ups across files."""
