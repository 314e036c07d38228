"""What a front end asks of its back end, and what it reads of the answers."""
