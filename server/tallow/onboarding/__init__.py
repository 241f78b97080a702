"""A project's first minutes: init, doctor and the demo."""
