"""git, processes, locks and files. Knows nothing of Tallow's work."""
