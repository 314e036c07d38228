"""SQL in mappers, annotations and calls, and the tables that the repository defines."""
