"""A night replays tasks, proposes edits, and stages those that help. `cycle.py` has its steps."""
