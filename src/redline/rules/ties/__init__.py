"""Tying the clauses of a team's prose to the built-in rules that check them."""
