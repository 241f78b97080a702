import pytest

from tallow.config.models import Settings
from tallow.night.edits.documents import MAX_BYTES, find_skill, main_skill, memory_document
from tallow.night.edits.learned import START
from tallow.system.errors import InputError, RefusedError
from tallow.system.files import write_atomically

CLAUDE = Settings()
OTHER = Settings.model_validate({"agent": {"name": "command", "command": ["x"]}})
GEMINI = Settings.model_validate({"agent": {"name": "gemini"}})


def night(**values):
    return Settings.model_validate({"night": values})


@pytest.mark.parametrize(
    ("files", "settings", "chosen"),
    [
        ([], CLAUDE, "CLAUDE.md"),
        (["AGENTS.md"], CLAUDE, "AGENTS.md"),
        (["CLAUDE.md"], OTHER, "CLAUDE.md"),
        (["CLAUDE.md", "AGENTS.md"], OTHER, "AGENTS.md"),
        ([], GEMINI, "GEMINI.md"),
        (["CLAUDE.md", "AGENTS.md", "GEMINI.md"], GEMINI, "GEMINI.md"),
    ],
)
def test_the_memory_file(tmp_path, files, settings, chosen):
    for name in files:
        (tmp_path / name).write_text(name)
    document = memory_document(tmp_path, settings)
    assert (document.path, document.text) == (tmp_path / chosen, chosen if files else "")


@pytest.mark.parametrize(
    ("users", "projects", "chosen"),
    [
        ("null", "null", "GEMINI.md"),
        ('"AGENTS.md"', "null", "AGENTS.md"),
        ('"AGENTS.md"', '"CONTEXT.md" /* ours */', "CONTEXT.md"),
        ("null", '["CONTEXT.md", "AGENTS.md"] // both\n', "AGENTS.md"),
        ("null", '["../AGENTS.md", "Makefile", 7]', "GEMINI.md"),
        ("null", "{broken", "GEMINI.md"),
    ],
)
def test_geminis_own_setting_names_its_memory_file(tmp_path, scratch_user, users, projects, chosen):
    for folder, value in ((scratch_user, users), (tmp_path, projects)):
        write_atomically(
            folder / ".gemini/settings.json", f'{{"context": {{"fileName": {value}}}}}'
        )
    for name in ("AGENTS.md", "CONTEXT.md", "Makefile"):
        (tmp_path / name).touch()
    assert memory_document(tmp_path, GEMINI).path == tmp_path / chosen


def test_a_broken_or_huge_file_is_refused(tmp_path):
    (tmp_path / "CLAUDE.md").write_text(f"# A\n{START}\n")
    with pytest.raises(InputError, match=r"CLAUDE\.md:2: The learned block has no end marker"):
        memory_document(tmp_path, CLAUDE)
    (tmp_path / "CLAUDE.md").write_text("x" * (MAX_BYTES + 1))
    with pytest.raises(InputError, match="the limit is"):
        memory_document(tmp_path, CLAUDE)


def test_the_main_skill(tmp_path):
    own = main_skill(tmp_path, CLAUDE)
    assert own.path == tmp_path / ".claude/skills/tallow-learned/SKILL.md"
    assert own.text.startswith("---\nname: tallow-learned\ndescription: ")
    assert main_skill(tmp_path, OTHER).path.is_relative_to(tmp_path / ".agents/skills")
    assert main_skill(tmp_path, CLAUDE, "a/SKILL.md").name == "a"
    assert main_skill(tmp_path, CLAUDE, "~/.claude/skills/c/SKILL.md").name == "c"
    assert main_skill(tmp_path, night(target_skill_path="b/SKILL.md"), "a/SKILL.md").name == "b"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("path", ["README.md", "../SKILL.md", "out/SKILL.md", "a\0/SKILL.md"])
def test_a_tasks_file_cannot_aim_at_just_any_file(tmp_path, path):
    (tmp_path / "out").symlink_to(tmp_path.parent)
    with pytest.raises(RefusedError):
        main_skill(tmp_path, CLAUDE, path)


def test_a_plugins_newest_skill_is_found(tmp_path, scratch_user):
    for version in ("1.9.0", "1.10.0", "1.10.0-rc1"):
        plugin = scratch_user / ".claude/plugins/cache/market/plugin" / version
        write_atomically(plugin / "skills/notes/SKILL.md", version)
    assert find_skill(tmp_path, CLAUDE, "notes").text == "1.10.0"


@pytest.mark.parametrize(
    ("name", "reason"),
    [("twice", "More than one"), ("none", "No skill"), ("../x", "one folder"), ("out", "link")],
)
def test_a_skill_in_doubt_is_refused(tmp_path, name, reason):
    for folder in (".cursor/skills/twice", "more/twice", "elsewhere"):
        write_atomically(tmp_path / folder / "SKILL.md", "")
    (tmp_path / "more/out").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(RefusedError, match=reason):
        find_skill(tmp_path, night(skill_roots=["more"]), name)
