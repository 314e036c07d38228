"""What a question shows besides the changed lines. Each module offers excerpts, and `choosing` picks."""
