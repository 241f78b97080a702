"""Settings, and the line each came from."""
