"""Daily jobs. Their entry point, which crontabs name, is `tallow.runs.scheduled`."""
