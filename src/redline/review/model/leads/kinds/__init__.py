"""One module for each kind of lead."""
