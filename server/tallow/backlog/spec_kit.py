"""Read spec-kit's tasks.md: a checklist whose one-line tasks lean on the feature's other files."""

from dataclasses import replace
from pathlib import Path

from tallow.backlog import checklist
from tallow.backlog.formats import Context
from tallow.backlog.model import Story

_FEATURE_FILES = (
    "plan.md",
    "spec.md",
    "data-model.md",
    "contracts",
    "research.md",
    "quickstart.md",
)
_CONSTITUTIONS = (".specify/memory/constitution.md", "memory/constitution.md")


def _context(root: Path, path: Path, _story: Story) -> Context:
    return Context((*map(path.with_name, _FEATURE_FILES), *(root / n for n in _CONSTITUTIONS)))


FORMAT = replace(checklist.FORMAT, context=_context)
