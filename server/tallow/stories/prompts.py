"""What agents are asked."""

from tallow.stories.job import Job

CARRY_ON = "Your session was interrupted. Check the state of the work, and finish your task."


def develop_prompt(job: Job) -> str:
    parts = [
        f"Implement story {job.story.key} from {job.story.backlog} in this repository.",
        f"<story>\n{job.progress.text}\n</story>",
    ]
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

<story>
{job.progress.text}
</story>

`git diff {job.progress.baseline}` shows the change, except new files, which you should read.
<changed-files>
{changed}
</changed-files>

Ask for changes only where the story is not met or the code is wrong. Escalate only what a person \
has to decide. End your reply with one JSON object:
{{"verdict": "approve" | "changes" | "escalate", "findings": ["what is wrong, and where"]}}
"""
