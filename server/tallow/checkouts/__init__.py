"""A work tree that is set up, verified and committed honestly."""
