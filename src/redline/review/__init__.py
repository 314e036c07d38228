"""A review: request, checks, questions, answers, report. session.py is where it starts."""
