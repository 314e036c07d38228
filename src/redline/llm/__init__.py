"""Talking to language models. An HTTP library and pydantic-ai are loaded only when a server is asked."""
