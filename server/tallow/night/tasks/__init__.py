"""The tasks that a night replays: where they come from, and how an answer is graded."""
