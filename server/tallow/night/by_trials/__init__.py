"""A night whose gate is trials: one edit at a time, judged on the project's own past work."""
