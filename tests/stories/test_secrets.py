from pathlib import Path

import pytest

KEY = "dummy-4f9c2e7a1b"
PRINT_IT = 'echo "refused: $PROVIDER_API_KEY"'


@pytest.fixture(autouse=True)
def provider_key(monkeypatch):
    monkeypatch.setenv("PROVIDER_API_KEY", KEY)


def files_with_the_key(project, status):
    data_dir = Path(status["run_dir"]).parents[1]
    paths = [*data_dir.rglob("*"), *project.root.glob("*.md")]
    return [path for path in paths if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_key_that_is_printed_reaches_no_log_no_prompt_and_no_store(project):
    project.configure(stories={"verify": [f"{PRINT_IT}; false"]}, limits={"max_dev_attempts": 3})
    project.script(
        develop=[[{"spend": 5, "shell": "touch work", "say": f"I used {KEY}"}]],
        repair=[[{"spend": 5, "shell": PRINT_IT, "exit": 1}]],
    )
    status = project.json("run", expect=4)
    assert files_with_the_key(project, status) == []
    assert f"refused: {'*' * len(KEY)}" in project.launches()[1]["prompt"]
    assert status["usage"]["raw"] == 15


def test_the_log_of_a_killed_session_loses_it_at_the_resume(project):
    project.script(develop=[[{"say": KEY}, {"spend": 5, "wait_for": "never"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(5)
    project.kill_worker()
    project.script()
    assert files_with_the_key(project, project.json("resume")) == []
