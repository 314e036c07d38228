"""Follows data from where it enters a program to where it can do harm. See docs/data-flow.md."""
