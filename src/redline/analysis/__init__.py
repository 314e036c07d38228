"""Reusable answers about a program, each a client of its control-flow graphs and solver."""
