"""Read Ralph's fix_plan.md: a checklist in sections by priority, some of them optional."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tallow.backlog.formats import Context
from tallow.backlog.model import Status, Story
from tallow.backlog.task_lists import Task, task_list

_PRIORITIES = ("high", "medium", "low")
_PRIORITY = re.compile(r"\b(high|medium|low)[\s-]+priority\b")
_OPTIONAL = ("optional", "future", "future enhancements", "nice to have")
_NOT_RALPHS_LOOP = (
    "PROMPT.md was written for another loop. Follow what it says of the project, and not what it "
    "says of choosing tasks, committing, editing the plan or reporting a status."
)


def _arrange(tasks: list[Task]) -> Iterator[Task]:
    priority = 0  # A section that names none keeps its place, below the one before it.
    for task in tasks:
        headings = [" ".join(heading.lower().split()) for heading in task.headings]
        if named := _PRIORITY.findall("\n".join(headings)):
            priority = _PRIORITIES.index(named[-1])
        story = replace(task.story, priority=priority)
        if story.status is Status.TODO and any(each in _OPTIONAL for each in headings):
            story = replace(story, status=Status.SKIPPED, written_status="optional")
        yield replace(task, story=story)


def _context(_root: Path, path: Path, _story: Story) -> Context:
    prompt = path.with_name("PROMPT.md")
    others = map(path.with_name, ("AGENT.md", "@AGENT.md", "specs"))
    return Context((prompt, *others), _NOT_RALPHS_LOOP if prompt.exists() else "")


FORMAT = task_list('checklist items: "- [ ] Add a login page".', _context, _arrange)
