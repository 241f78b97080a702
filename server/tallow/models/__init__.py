"""Get one completion from an API, an agent CLI, a person or the mock."""
