"""What runs inside the agents that the user starts: hooks and the status line."""
