"""What agents are asked."""

from pathlib import Path

from tallow.backlog.bmad import dev_skill
from tallow.backlog.specs import story_files
from tallow.stories.job import Job
from tallow.stories.marking import stories_behind

# The skill halts unless the tree is clean and .git is writable. Claude Code's sandbox adds files
# to the tree, Codex's makes .git read-only, and a repair begins with uncommitted work.
_LEAVE_GIT_TO_TALLOW = (
    "Tallow has checked the work tree and the branch, and commits for you. So skip the skill's "
    "version control checks and its commit, and do not halt over uncommitted files, the branch's "
    "name or a read-only .git. Make the skill's temporary files with mktemp."
)


def develop_prompt(job: Job) -> str:
    parts = [
        f"Implement story {job.story.key} from {job.story.backlog} in this repository.",
        _story(job),
    ]
    if not job.is_sweep and (skill := dev_skill(job.workspace.root)):
        parts.append(f"Use the {skill} skill to do it, and leave its result in the story's spec.")
        parts.append(_LEAVE_GIT_TO_TALLOW)
    if job.progress.feedback:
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


def review_prompt(job: Job) -> str:
    changed = "\n".join(job.workspace.work_since(job.progress.baseline)[:200])
    return f"""\
Review the change made for story {job.story.key}. Do not edit any file.

{_story(job)}

`git diff {job.progress.baseline}` shows the change, except new files, which you should read.
<changed-files>
{changed}
</changed-files>

Ask for changes only where the story is not met or the code is wrong. Escalate only what a person \
has to decide. End your reply with one JSON object:
{{"verdict": "approve" | "changes" | "escalate", "findings": ["what is wrong, and where"]}}
"""


def plan_prompt(job: Job, path: Path) -> str:
    return f"""\
Plan story {job.story.key} from {job.story.backlog}, and do not implement it yet.

{_story(job)}

Write the plan to {path}, with front matter that has `title` and `status: ready-for-dev`. Change \
no other file. A person will read it before work starts.
"""


def _story(job: Job) -> str:
    behind = stories_behind(job.home, job.progress.closes)
    texts = [job.progress.text, *(story.text for story in behind)]
    text = "\n\nThe story that was deferred:\n".join(texts)
    keys = [job.story.key, *(story.key for story in behind)]
    files = "".join(f"\nRead {path} first." for key in keys for path in _files(job, key))
    return f"<story>\n{text}\n</story>{files}"


def _files(job: Job, key: str) -> list[Path]:
    """Those that only the user's own tree has are named there."""
    name = job.story.backlog if key == job.story.key else job.home.stories_name or ""
    found = (story_files(tree.root, tree.root / name, key) for tree in (job.workspace, job.home))
    return next(filter(None, found), [])
