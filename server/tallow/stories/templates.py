"""Write a session's prompt from the project's template, or else leave it to Tallow's own."""

from collections.abc import Callable, Collection

from tallow.config.templates import fill_in, placeholders
from tallow.store import templates
from tallow.stories.job import Job
from tallow.stories.prompts import INSTRUCTIONS, develop_prompt, review_prompt, story_text


def prompt_to_develop(job: Job) -> str:
    """Return the prompt to develop or repair. A repair with no template takes develop's."""
    texts = templates.of_run(job.store, job.run_id)
    for_a_repair = texts.get("repair") if job.progress.feedback else None
    return _prompt(job, for_a_repair or texts.get("develop"), develop_prompt)


def prompt_to_review(job: Job) -> str:
    return _prompt(job, templates.of_run(job.store, job.run_id).get("review"), review_prompt)


def _prompt(job: Job, template: str | None, own: Callable[[Job, Collection[str]], str]) -> str:
    """Return the template, and after it all of Tallow's prompt that a session cannot do without."""
    if template is None:
        return own(job, ())
    placed, progress = placeholders(template), job.progress
    extends = "prompt" in placed
    tallows = own(job, () if extends else {INSTRUCTIONS, *placed})
    values = {"key": job.story.key, "title": progress.title, "feedback": progress.feedback}
    text = fill_in(template, values | {"story": story_text(job), "prompt": tallows.rstrip("\n")})
    return f"{text}\n" if extends else f"{text}\n\n{tallows.lstrip()}"
