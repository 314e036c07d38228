"""Python: the front end, name resolution and library knowledge."""
