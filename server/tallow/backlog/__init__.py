"""Read users' backlog files, and edit them minimally."""
