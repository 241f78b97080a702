"""A small project in each Markdown format, with the work that a run should take from it."""

from typing import NamedTuple


class Plan(NamedTuple):
    name: str
    text: str
    to_do: list[str]
    context: tuple[str, ...] = ()
    """The files that a prompt names, in order."""
    others: tuple[tuple[str, str], ...] = ()
    """Files that are neither work nor context."""

    @property
    def files(self):
        return dict.fromkeys(self.context, "Words.\n") | dict(self.others) | {self.name: self.text}


FLAT_KIRO = Plan(
    ".kiro/specs/bakery/tasks.md",
    """\
# Implementation Plan

- [x] 1. Lay out the package
  - _Requirements: 1.1_

- [ ] 2. Report
- [ ] 2.1 Total the loaves
  - By day
- [ ] 2.2 Flag a late order
- [ ]* 2.3 Write a property test

- [ ] 3. Export the orders
""",
    ["2.1", "2.2", "3-export-the-orders"],
    (
        ".kiro/specs/bakery/requirements.md",
        ".kiro/specs/bakery/design.md",
        ".kiro/steering/tech.md",
    ),
    ((".kiro/steering/release.md", "---\ninclusion: manual\n---\n"),),
)
NESTED_KIRO = Plan(
    ".kiro/specs/oven/tasks.md",
    """\
- [ ] 1. Follow a bake
  - [x] 1.1 Read the probe
  - [ ]* 1.2 Write a property test

- [ ] 2. Ring the bell
  - [x] 2.1 Choose the heat
    - _Requirements: 1.2_
  - [ ] 2.2 Ring it once
  - [ ]* 2.3 Write unit tests

- [ ] 3. Checkpoint - Ensure all tests pass
""",
    ["2-ring-the-bell", "3-checkpoint-ensure-all-tests-pass"],
)
OPENSPEC = Plan(
    "openspec/changes/late-returns/tasks.md",
    """\
## 1. Rule

- [x] 1.1 Count the days
- [ ] 1.2 Refuse a late return
  - [ ] 1.2.1 Say why

## 2. Wording

- [ ] 2.1 Explain the rule
""",
    ["1.2", "2.1"],
    (
        "openspec/changes/late-returns/proposal.md",
        "openspec/changes/late-returns/design.md",
        "openspec/changes/late-returns/specs/loans/spec.md",
    ),
    (
        ("openspec/changes/add-search/tasks.md", "- [x] 1.1 Match on title\n"),
        ("openspec/changes/archive/2026-01-12-fines/tasks.md", "- [ ] 1.1 Take payment\n"),
    ),
)
FIX_PLAN = Plan(
    ".ralph/fix_plan.md",
    """\
# Fix plan

## Low Priority
- [ ] Colour the chart

## High Priority
- [ ] Read the tide table
  - [ ] In metres

## Nice to Have
### Later
- [ ] Show the moon

## Completed
- [x] Make the repository
""",
    ["read-the-tide-table", "colour-the-chart"],
    (".ralph/PROMPT.md", ".ralph/AGENT.md"),
)
SPEC_KIT = Plan(
    "specs/001-plots/tasks.md",
    """\
## Phase 1: Plots

- [X] T001 Start the package
- [ ] T002 [P] [US1] Add the Plot model
- [ ] T003 [US1] List the plots (depends on T002)

## Notes

- [P] tasks touch separate files
""",
    ["T002", "T003"],
    ("specs/001-plots/plan.md", "specs/001-plots/spec.md", ".specify/memory/constitution.md"),
    (("specs/001-plots/checklists/requirements.md", "- [ ] It is clear\n"),),
)
HEADINGS = Plan(
    "docs/BACKLOG.md",
    """\
# EPIC-1: The ferry

**Status:** 📋 Planned

## FEATURE-1: Tickets

**Status:** 📋 Planned

### US-1: Timetable

**Status:** ✅ Done

- [ ] It shows the tide

### US-2: Return tickets

**Status:** 📋 Planned (since May)
**Depends on:** US-1, US-4

**Acceptance Criteria:**

- [ ] A return costs less than two singles

### US-3: Night crossings

**Status:** Archived

### US-4: Passenger list

#### Acceptance Criteria

- [x] It is in order of name
- [ ] It fits one page

## Definition of Done

- [ ] Reviewed
""",
    ["US-4", "US-2"],
)
PLANS = {
    "flat kiro": FLAT_KIRO,
    "nested kiro": NESTED_KIRO,
    "openspec": OPENSPEC,
    "fix plan": FIX_PLAN,
    "spec-kit": SPEC_KIT,
    "headings": HEADINGS,
}
