"""A program of the user's own, which reads a prompt and prints a JSON line for each request."""

from tallow.agents import Profile


class _Command(Profile):
    name = "command"
    title = "The agent"
    is_users_program = True


PROFILE = _Command()
