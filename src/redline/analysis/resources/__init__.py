"""Files, sockets and connections: what opens one, and what becomes of it on each path."""
