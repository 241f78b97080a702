"""The list of commands. A command's module is loaded only when that command is asked for.

Each module imports at its top, so commands share one only if they need much the same code.
"""

from importlib import import_module

from tallow.cli.interface import Command

GROUPS = {
    "Getting started": {
        "demo": "Watch a run and a night in a sample repository, with a scripted agent. "
        "Needs no key.",
        "init": "Write a tallow.toml for this project. An existing one is left alone.",
        "doctor": "Check that a run could start here, and try its commands in a copy. "
        "Spends nothing.",
    },
    "Running": {
        "run": "Work through the backlog: develop, verify, review and commit each story.",
        "sweep": "Have an agent triage deferred work, and run what it bundles as stories.",
        "night": "Replay tasks, and propose the edits to the skill and memory that improve them.",
        "schedule": "Start a night, a run or a sweep in this project every day.",
    },
    "Steering": {
        "resume": "Carry on with an unfinished run, with the settings as they are now.",
        "answer": "Answer what a run asks. Once nothing else is asked, the run resumes.",
        "stop": "Stop a run or a night. Its work is kept for a resume.",
        "restore": "Put a deferred story's work back in your work tree. Overwrites no edit.",
        "budget": "Show each cap and its spend, or raise one, in tallow.toml and in a live run.",
        "hooks": "Have your own agent sessions warned or stopped at the day's budget.",
    },
    "What nights learn": {
        "harvest": "Write a tasks file to review, from this project's agent sessions. "
        "Spends nothing.",
        "trial": "Test a changed file, model or agent on the project's past work.",
        "adopt": "Write a night's proposed edits into the skill and memory files.",
        "undo": "Take back the latest adoption, keeping your own edits since.",
    },
    "Looking": {
        "report": "Show what a run needs of you, what to check and merge, and what it cost.",
        "status": "Show a run's state, and each story's or the night's spend against its cap.",
        "usage": "Show what agents have spent: in Tallow's runs, and in your own sessions.",
        "runs": "List this project's runs, newest first.",
        "journal": "Show what happened in a run, in order.",
        "backlog": "List a backlog's stories as Tallow reads them, and any mistakes in it.",
    },
    "Housekeeping": {
        "export": "Send the ledger's sums to your team's OpenTelemetry collector.",
        "prices": "Show which table of list prices is in use, or download the latest.",
        "prune": "Remove this project's old run folders and saved refs. The ledger stays.",
    },
    "Editors": {
        "statusline": "Print this session, today and the week, for Claude Code's status line.",
        "lsp": "Serve an editor over stdin and stdout (the Language Server Protocol).",
    },
}
"""What each command does, under the heading that `tallow --help` gives it."""

COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}

_SHARED_MODULES = {
    "setup": ("init", "doctor", "lsp"),
    "stories": ("run", "sweep"),
    "night": ("night", "harvest"),
    "resume": ("resume", "answer"),
    "proposals": ("adopt", "undo"),
    "runs": ("runs", "status", "journal", "stop"),
}
"""Any other command has a module of its own name."""


def load_command(name: str) -> Command:
    """Return the function that has the command's name."""
    module = next((each for each, names in _SHARED_MODULES.items() if name in names), name)
    command: Command = getattr(import_module(f"{__name__}.{module}"), name)
    return command
