"""What Tallow knows of each agent: how to start it, and how to read what it does."""
