"""A module a command. Each imports the core as it runs, so that start-up stays quick."""
