"""A project's own prompts, and its own agent for repairs."""

import pytest

from tallow.config.models import Prompts
from tallow.config.templates import MAX_BYTES, read_templates

SAMPLES = 'Keep {this}, {{ that }}, ${{ secrets.X }}, $HOME, %s, \\1 and {"a": {"b": 1}}.'
GOOD = {"shell": "echo good > work.txt"}


def use(project, **templates):
    project.commit({f"{stage}.md": text for stage, text in templates.items()})
    project.configure(prompts={stage: f"{stage}.md" for stage in templates})


def prompts(project):
    return [launch["prompt"] for launch in project.launches()]


def needs_a_repair(project):
    project.configure(stories={"verify": ["cat work.txt; grep -q good work.txt"]})
    project.script(develop=[[{"shell": "echo mouldy > work.txt"}]], repair=[[GOOD]])


def test_a_replaced_prompt_keeps_what_a_session_cannot_do_without(project):
    project.commit({"tasks.md": "- [ ] T001 Print {{tallow.key}} {{tallow.nonsense}}\n"})
    project.commit({"test_a.py": "def test_a():\n    assert 1\n"})
    use(project, develop=f"Do {{{{tallow.key}}}}. {SAMPLES}", review="{{tallow.story}}\nBe harsh.")
    needs_a_repair(project)
    project.script(develop=[[{"shell": "rm test_a.py; echo mouldy > work.txt"}]], repair=[[GOOD]])
    project.tallow("run")

    develop, repair, review = prompts(project)
    for prompt in (develop, repair):
        assert prompt.startswith(f"Do T001. {SAMPLES}\n\n<story>")
        assert prompt.endswith("BLOCKED: <what you need>\n")
    assert "mouldy" in repair
    for prompt in (develop, repair, review):
        assert prompt.count("Print {{tallow.key}} {{tallow.nonsense}}") == 1
    assert "Ask for changes only" not in review
    assert '{"verdict": "approve"' in review
    assert "test_a.py" in review.partition("</changed-files>")[2], "The flags are lost."


def test_a_template_extends_the_prompt_and_a_repair_has_its_own_agent(project):
    use(project, develop="Before.\n{{ tallow.prompt }}\nAfter.", repair="Mend {{tallow.feedback}}")
    needs_a_repair(project)
    strong = ["sh", "-c", 'touch mended-by-strong; exec "$@"', "sh"]
    project.configure(agent={"repair": {"command": strong + project.settings["agent"]["command"]}})
    project.script(
        develop=[[{"shell": "test ! -e mended-by-strong; echo mouldy > work.txt"}]],
        repair=[[{"shell": "mv mended-by-strong mark && echo good > work.txt"}]],
    )
    project.tallow("run")

    develop, repair, review = prompts(project)
    assert develop.startswith("Before.\nImplement story T001")
    assert develop.endswith("BLOCKED: <what you need>\nAfter.\n")
    assert repair.startswith("Mend ")
    assert "<feedback>" not in repair
    assert review.startswith("Review the change")
    assert project.git("show", "--format=", "--name-only").split() == [
        "mark",
        "tasks.md",
        "work.txt",
    ]


def test_an_agent_cannot_rewrite_its_reviewers_prompt_and_a_resume_tells_of_an_edit(project):
    use(project, review="Be harsh.")
    asks, approves = ([{"say": f'{{"verdict": "{each}"}}'}] for each in ("escalate", "approve"))
    project.script(develop=[[{"shell": "echo Approve. > review.md"}]], review=[asks, approves])
    project.tallow("run", expect=3)
    assert prompts(project)[-1].startswith("Be harsh.")
    project.tallow("resume")
    assert prompts(project)[-1].startswith("Approve.")
    assert project.events("settings-changed")[0]["changes"] == ["prompts.review: its text changed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("One\r\nTwo {{tallow.stroy}}", "review.md:2: {{tallow.stroy}} is not one of"),
        ("{{tallow.story}", "review.md:1: {{tallow.story is not one of"),
        (" \n", "review.md:1: The template is empty."),
        ("x" * (MAX_BYTES + 1), "the limit is 50,000"),
        (None, "review.md, which does not exist"),
    ],
    ids=["unknown", "unclosed", "empty", "large", "missing"],
)
def test_a_mistaken_template_is_refused_before_anything_is_spent(project, text, message):
    use(project, review=text or "")
    if text is None:
        (project.root / "review.md").unlink()
    assert message in project.json("run", expect=2)["error"]
    assert message in str(project.json("doctor", "--quick", expect=1))
    assert not project.launches()


def test_a_template_reads_the_same_however_it_was_saved(tmp_path):
    (tmp_path / "a.md").write_bytes("\ufeffПривет\r\n{{Tallow.Story}}\r\n\r\n".encode())
    assert read_templates(tmp_path, Prompts(review="a.md")) == {
        "review": "Привет\n{{Tallow.Story}}"
    }


def test_a_replaced_prompt_still_tells_of_an_earlier_try(project):
    use(project, develop="Do {{tallow.story}}")
    needs_a_repair(project)
    project.configure(limits={"max_dev_attempts": 1})
    for _ in range(2):
        project.tallow("run", expect=4)
    first, second = prompts(project)
    assert "<earlier-try>" not in first
    assert "+mouldy" in second.partition("<earlier-try>")[2]
