"""Leads: narrow questions that come from comparing the two sides of a change.

Each module of `kinds` is one kind. It has a function `find(edit)` that yields `Lead`s for one changed file,
and a `RANK`, by which the likelier kinds get their room first.
"""
