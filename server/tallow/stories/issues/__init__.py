"""GitHub issues as a backlog. The engine works on a copy of them, which git ignores."""
