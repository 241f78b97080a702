"""A run's own branch, on which its work lands in place of the user's."""
