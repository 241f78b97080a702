"""Read the tasks.md of an OpenSpec change."""

from pathlib import Path

from tallow.backlog.formats import Context
from tallow.backlog.model import Story
from tallow.backlog.task_lists import task_list


def _context(_root: Path, path: Path, _story: Story) -> Context:
    change, openspec = path.parent, path.parents[2]
    specs = sorted(change.glob("specs/**/*.md"))
    # Older projects describe themselves in project.md, and newer ones in config.yaml.
    project = (openspec / "project.md", openspec / "config.yaml")
    return Context((change / "proposal.md", change / "design.md", *specs, *project))


FORMAT = task_list('numbered tasks: "- [ ] 1.1 Add a login page".', _context)
