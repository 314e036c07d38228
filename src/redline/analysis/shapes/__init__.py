"""Response shapes: what a back end sends on each route, and where its front end reads that.

`impact.py` answers what a change touches and what depends on it. `comparison.py` serves the checks.
"""
