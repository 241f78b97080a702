"""Write the prompts of a story's sessions, and read the replies that they ask for."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from tallow.backlog.bmad import dev_skill
from tallow.backlog.formats import Context
from tallow.backlog.specs import story_context, story_files
from tallow.stories.earlier_try import earlier_tries
from tallow.stories.inspection import flags_paragraph
from tallow.stories.job import Job
from tallow.stories.marking import stories_behind
from tallow.stories.owner import work_base
from tallow.system.text import last_json_object, shortened

INSTRUCTIONS = "instructions"
"""The part of a prompt that a template replaces. It may also move "story" and "feedback"."""
# The skill halts unless the tree is clean and .git is writable. Claude Code's sandbox adds files
# to the tree, Codex's makes .git read-only, and a repair begins with uncommitted work.
_LEAVE_GIT_TO_TALLOW = (
    "Tallow has checked the work tree and the branch, and commits for you. So skip the skill's "
    "version control checks and its commit, and do not halt over uncommitted files, the branch's "
    "name or a read-only .git. Make the skill's temporary files with mktemp."
)
_REVIEW_STANDARD = (
    "Ask for changes only where the story is not met or the code is wrong. Escalate only what a "
    "person has to decide. "
)
_BLOCKED = re.compile(r"^[^\w\n]{0,12}_{0,2}BLOCKED[*_`]*:(.*)", re.MULTILINE)
_QUOTED_BLOCK = re.compile(r"^ *```.*\n(?>(?:(?! *```).*\n)*) *``` *\n(?=\s*\S)", re.MULTILINE)
_LIST_ITEM = re.compile(r"\s*[-*+•]\s")
_ASKS = re.compile(r"[?\uff1f]")
_TAKES_IT_BACK = re.compile(
    r"\W*(?:update\W+)?(?:(?:then I|I then) (?:found|fixed|solved|worked)|unblocked|resolved)\b",
    re.IGNORECASE,
)
_HEDGES = re.compile(
    r"\b(?:no|not|none|nothing|cannot|but|still|only)\b|n['\u2019]t\b", re.IGNORECASE
)
_MAX_QUESTION_CHARS = 4_000


def develop_prompt(job: Job, without: Collection[str] = ()) -> str:
    task = f"Implement story {job.story.key} from {job.story.backlog} in this repository."
    parts = [] if INSTRUCTIONS in without else [task]
    if "story" not in without:
        parts.append(story_text(job))
    parts += earlier_tries(job)
    if not job.is_sweep and (skill := dev_skill(job.workspace.root)):
        if INSTRUCTIONS not in without:
            parts.append(
                f"Use the {skill} skill to do it, and leave its result in the story's spec."
            )
        parts.append(_LEAVE_GIT_TO_TALLOW)
    if job.progress.feedback and "feedback" not in without:
        parts.append(
            "Earlier work on this story is in the work tree. Build on it, and put this right:\n"
            f"<feedback>\n{job.progress.feedback}\n</feedback>"
        )
    if commands := job.settings.stories.verify:
        parts.append("These commands must pass:\n" + "\n".join(f"    {line}" for line in commands))
    parts.append(
        "You are working unattended. Do this story and no other. Leave your changes uncommitted, "
        "and leave the backlog and tallow.toml alone: Tallow commits the work and marks the story. "
        "If you cannot go on without a person, make your last line\nBLOCKED: <what you need>"
    )
    return "\n\n".join(parts) + "\n"


def review_prompt(job: Job, without: Collection[str] = ()) -> str:
    base = work_base(job)
    changed = "\n".join(job.workspace.work_since(base)[:200])
    story = "" if "story" in without else f"{story_text(job)}\n\n"
    standard = "" if INSTRUCTIONS in without else _REVIEW_STANDARD
    return f"""\
Review the change made for story {job.story.key}. Do not edit any file.

{story}`git diff {base}` shows the change, except new files, which you should read.
<changed-files>
{changed}
</changed-files>

{flags_paragraph(job)}\
{standard}End your reply with one JSON object:
{{"verdict": "approve" | "changes" | "escalate", "findings": ["what is wrong, and where"]}}
"""


def plan_prompt(job: Job, path: Path) -> str:
    return f"""\
Plan story {job.story.key} from {job.story.backlog}, and do not implement it yet.

{story_text(job)}

Write the plan to {path}, with front matter that has `title` and `status: ready-for-dev`. Change \
no other file. A person will read it before work starts.
"""


def story_text(job: Job) -> str:
    behind = stories_behind(job.home, job.progress.closes)
    texts = [job.progress.text, *(story.text for story in behind)]
    text = "\n\nThe story that was deferred:\n".join(texts)
    keys = [job.story.key, *(story.key for story in behind)]
    contexts = [_context(job, key) for key in keys]
    text = "\n\n".join([text, *(context.text for context in contexts if context.text)])
    paths = dict.fromkeys(path for context in contexts for path in context.files)
    return f"<story>\n{text}\n</story>" + "".join(f"\nRead {path} first." for path in paths)


def _context(job: Job, key: str) -> Context:
    """Return the story's files and context: from its work tree, or else the user's checkout."""
    name = job.story.backlog if key == job.story.key else job.home.stories_name or ""
    roots = [*dict.fromkeys((job.workspace.root, job.checkout.root))]
    own = next(filter(None, (story_files(root, root / name, key) for root in roots)), [])
    contexts = {root: story_context(root, root / name, key) for root in roots}
    # A worktree lacks the files that git ignores, which may be any of them.
    shared: dict[Path, Path] = {}
    for root, context in contexts.items():
        for path in context.files:
            shared.setdefault(path.relative_to(root), path)
    text = next((context.text for context in contexts.values() if context.text), "")
    return Context((*own, *shared.values()), text)


@dataclass(frozen=True)
class Review:
    verdict: str
    findings: list[str]


def blocked_reason(reply: str) -> str | None:
    """Return what the agent asks: its last BLOCKED line, with the options or remarks below it.

    Taking a question for finished work would commit half a story, so any doubt makes it a question.
    """
    text = _QUOTED_BLOCK.sub("", "\n".join(reply.splitlines()))
    if not (matches := [*_BLOCKED.finditer(text)]):
        return None
    first_line, rest = matches[-1][1].strip("* `"), text[matches[-1].end() :].strip("`\n ")
    question = f"{first_line}\n{rest}".strip()
    is_taken_back = _TAKES_IT_BACK.match(rest) and not (_HEDGES.search(rest) or _ASKS.search(rest))
    is_in_a_summary = rest and _LIST_ITEM.match(matches[-1][0]) and not _ASKS.search(question)
    if is_taken_back or is_in_a_summary:
        return None
    return shortened(question, _MAX_QUESTION_CHARS) or "The agent gave no reason."


def parse_review(reply: str) -> Review | None:
    document = last_json_object(reply, "verdict") or {}
    verdict = str(document.get("verdict")).strip().lower()
    if verdict not in ("approve", "changes", "escalate"):
        return None
    findings = document.get("findings") or []
    return Review(
        verdict,
        [
            finding if isinstance(finding, str) else json.dumps(finding, ensure_ascii=False)
            for finding in (findings if isinstance(findings, list) else [findings])
        ],
    )
