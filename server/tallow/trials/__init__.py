"""Tasks from the project's history, done again by the real agent and scored by their tests."""
