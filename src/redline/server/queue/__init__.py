"""Durable jobs. A row of ours holds each one's state, and DBOS sees to it that some worker runs it."""
