"""Texts with placeholders: which calls fill them, and what they ask for."""
