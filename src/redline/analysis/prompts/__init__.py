"""Spring AI's prompt templates: their syntax, and where a program renders them with which variables."""
