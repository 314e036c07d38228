"""Java and MyBatis: the front end, name resolution and library knowledge."""
