import json

from tallow.models.contract import Prompt
from tallow.models.mock import Mock


def ask(purpose, user, *system):
    completion = Mock().complete("0" * 16, Prompt(purpose, system, user))
    assert completion.requests == ()
    return completion.text


def test_it_learns_to_say_what_was_missing_and_not_what_is_forbidden():
    failures = '<why>The answer must contain "SHIPPED". The answer must not say "OOPS".</why>' * 2
    edits = json.loads(ask("reflect", failures))["edits"]
    bullets = "".join(f"- {edit['content']}\n" for edit in edits)
    block = f"<!-- TALLOW:LEARNED START -->\n{bullets}<!-- TALLOW:LEARNED END -->"
    assert len(edits) == 2
    assert ask("attempt", "Ship it.", block) == "SHIPPED"
    assert "SHIPPED" not in ask("attempt", "Ship it.", bullets)


def test_it_judges_by_the_rubrics_phrases():
    user = '<rubric>Says "red" and "blue".</rubric><answer>Red.</answer>'
    assert json.loads(ask("judge", user)) == {"score": 0.5, "reason": 'The answer must say "blue".'}
