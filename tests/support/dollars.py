"""A project whose scripted agent has a price."""


def at_a_dollar_a_request(project, **limits):
    """The first session spends $3 and waits to be ended. The next spends $1 and does the work."""
    project.settings["prices"] = [{"model": "dear", "input": 1_000, "output": 1_000}]
    project.configure(agent={"model": "dear"}, stories={"review": False}, limits=limits)
    work = [{"spend": 1_000, "shell": "echo work > work.txt"}]
    project.script(develop=[[{"spend": 3_000, "wait_for": "never"}], work])
