import pytest

from tallow.backlog.locate import find_backlog, find_deferred_work
from tallow.system.errors import RefusedError


def write(path, text="- [ ] a\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "place",
    [
        "_bmad-output/implementation-artifacts/sprint-status.yaml",
        "docs/sprint-artifacts/sprint-status.yaml",
        "specs/001-lists/tasks.md",
        "_bmad-output/specs/spec-jars/stories.yaml",
        "scripts/ralph/prd.json",
        "TODO.md",
        "Docs/Backlog.MD",
    ],
)
def test_the_usual_places_in_any_letter_case(tmp_path, place):
    path = write(tmp_path / place)
    assert find_backlog(tmp_path, None) == path


def test_one_with_work_left_is_preferred(tmp_path):
    write(tmp_path / "specs/001-a/tasks.md", "- [x] a\n")
    with_work = write(tmp_path / "specs/002-b/tasks.md")
    write(tmp_path / "TODO.md")
    assert find_backlog(tmp_path, None) == with_work


@pytest.mark.parametrize("spelling", ["plan/work.md", "./plan/../plan/work.md", "plan\\work.md"])
def test_a_configured_backlog_wins_and_has_one_path(tmp_path, spelling):
    write(tmp_path / "tasks.md")
    path = write(tmp_path / "plan/work.md")
    assert find_backlog(tmp_path, spelling) == path


@pytest.mark.parametrize(
    ("configured", "cause"),
    [
        (None, "Write tasks.md"),
        ("gone.md", "no backlog file"),
        (".", "no backlog file"),
        ("../outside.md", "outside the project"),
        ("tasks.md", "outside the project"),
    ],
)
def test_a_refusal_says_what_to_write(tmp_path, configured, cause):
    root = tmp_path / "project"
    root.mkdir()
    (root / "tasks.md").symlink_to(write(tmp_path / "outside.md"))
    with pytest.raises(RefusedError, match=rf"{cause}.*tallow\.toml"):
        find_backlog(root, configured)


@pytest.mark.parametrize(
    "layers",
    [
        {"bmm/config.yaml": "implementation_artifacts: {project-root}/out/work # moved"},
        {"bmm/config.yaml": '\ufeffimplementation_artifacts: "out\\work"\r\n'},
        {
            "bmm/config.yaml": "implementation_artifacts: old",
            "config.toml": '[core]\noutput_folder = "old"',
            "config.user.toml": '[modules.bmm]\nimplementation_artifacts = "{output_folder}/work"',
            "custom/config.user.toml": '[core]\noutput_folder = "{project-root}/out"',
        },
    ],
)
def test_bmads_configuration_says_where_its_files_are(tmp_path, layers):
    for name, text in layers.items():
        write(tmp_path / "_bmad" / name, text)
    assert find_deferred_work(tmp_path, None) == tmp_path / "out/work/deferred-work.md"
    board = write(tmp_path / "out/work/sprint-status.yaml")
    assert find_backlog(tmp_path, None) == board


def test_a_bmad_folder_outside_the_project_is_passed_over(tmp_path):
    write(tmp_path / "_bmad/bmm/config.yaml", "implementation_artifacts: ../elsewhere")
    usual = tmp_path / "_bmad-output/implementation-artifacts/deferred-work.md"
    assert find_deferred_work(tmp_path, None) == usual


@pytest.mark.parametrize(
    ("file", "cause"),
    [("method/scripts/tickets.py", "BMAD v7"), ("config.toml", "config.toml:1: .*not valid TOML")],
)
def test_a_bmad_project_that_cannot_be_read_must_name_its_backlog(tmp_path, file, cause):
    write(tmp_path / "_bmad" / file)
    tasks = write(tmp_path / "tasks.md")
    with pytest.raises(RefusedError, match=cause):
        find_backlog(tmp_path, None)
    assert find_backlog(tmp_path, "tasks.md") == tasks
