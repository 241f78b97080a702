"""What the user gets in the morning: a run's report, and its pull request."""
