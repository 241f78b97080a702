"""`tallow restore` brings back all of a deferred story's work, or none, and overwrites no edit."""

import os

import pytest

from tallow.store.database import Store
from tests.support.lsp_client import lsp_session
from tests.support.project import TWO_STORIES, wait_for

LINES = "".join(f"line {number}\n" for number in range(20))
FILES = {"code": LINES, "gone": "x\n", "old": "moved\n" * 9, "run": "", "file": "", "dir/in": ""}
EVERY_CHANGE = (
    "sed -i 's/line 1$/first/' code; rm gone; mv old 'new *'; chmod +x run; ln -s code link; "
    "printf '\\0\\377' > binary; rm file; mkdir file; echo in > file/in; rm -r dir; echo f > dir; "
    "mkdir deep; echo d > deep/er; sed -i 's/\\[ \\]/[x]/' tasks.md; echo '# x' >> tallow.toml"
)


def defer(project, shell, **stories):
    project.configure(
        stories={"verify": ["echo it broke; false"], **stories}, limits={"max_dev_attempts": 1}
    )
    project.script(develop=[[{"spend": 1, "shell": shell}]])
    return project.json("run", "--story", "T001", expect=4)


def state(project):
    """All that is in the work tree and the index."""
    paths = [p for p in project.root.rglob("*") if ".git" not in p.parts]
    return project.git("ls-files", "--stage", "-v"), {
        str(p.relative_to(project.root)): (
            p.lstat().st_mode,
            str(p.readlink()) if p.is_symlink() else p.is_file() and p.read_bytes(),
        )
        for p in paths
    }


def refusal(project, *args):
    before = state(project)
    said = project.tallow("restore", *args, expect=2).stderr
    assert state(project) == before
    return said


@pytest.fixture
def deferred(project):
    project.commit(FILES)
    defer(project, EVERY_CHANGE)
    return project


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_every_kind_of_change_comes_back_over_newer_commits(project, isolation):
    project.commit(FILES)
    defer(project, EVERY_CHANGE, isolation=isolation)
    assert "`tallow restore T001`" in project.tallow("status").stdout
    project.commit({"code": LINES.replace("line 18", "mine")})
    project.git("mv", "code", "renamed")
    project.git("commit", "-qm", "Rename")
    project.write("unrelated", "mine")
    project.configure()
    head, (index, before) = project.git("rev-parse", "HEAD"), state(project)

    restored = project.json("restore", "T001")
    assert project.read("renamed") == LINES.replace("line 18", "mine").replace(
        "line 1\n", "first\n"
    )
    index_now, now = state(project)
    assert {*before} - {*now} == {"gone", "old", "dir/in"}
    written = {"new *": b"moved\n" * 9, "link": "code", "binary": b"\0\xff", "dir": b"f\n"}
    assert {name: now[name][1] for name in written} == written
    assert (project.read("file/in"), os.access(project.root / "run", os.X_OK)) == ("in\n", True)
    for name in ("tasks.md", "tallow.toml", "deferred-work.md", "unrelated"):
        assert now[name] == before[name]
    assert (project.git("rev-parse", "HEAD"), index_now) == (head, index)
    assert (len(restored["files"]), restored["notes"]) == (12, [])

    assert project.json("restore", "DW-1")["files"] == []
    project.git("add", "--all")
    project.git("commit", "-qm", "Take it")
    assert "here already" in project.tallow("restore", "T001").stdout


def test_no_edit_of_the_user_s_is_overwritten(deferred, tmp_path):
    deferred.write("code", LINES + "unstaged\n")
    deferred.write("gone", "staged\n")
    deferred.git("add", "gone")
    deferred.write("gone", FILES["gone"])
    deferred.git("update-index", "--assume-unchanged", "run")
    deferred.write(".git/info/exclude", "binary\n*.log\n")
    for name in ("run", "binary", "dir/my.log", "link/mine", "new *"):
        deferred.write(name, "mine")
    (tmp_path / "elsewhere").mkdir()
    (deferred.root / "deep").symlink_to(tmp_path / "elsewhere")
    named = "binary, code, deep, dir/my.log, gone, link/mine, new *, run. Commit, stash or move"
    assert named in refusal(deferred, "T001")


def test_a_conflict_with_a_commit_is_refused_or_else_marked(deferred):
    deferred.commit({"code": LINES.replace("line 1\n", "mine\n"), "gone": "kept", "binary": "\0"})
    said = refusal(deferred, "T001")
    assert "conflicts with your commits in binary, code, gone" in said
    restored = deferred.json(*said.split("`")[1].split()[1:])
    assert restored["conflicts"] == ["binary", "code", "gone"]
    assert "<<<<<<< HEAD\nmine\n=======\nfirst\n>>>>>>> saved work\n" in deferred.read("code")
    assert [*map(deferred.read, ("gone", "binary", "deep/er"))] == ["kept", "\0", "d\n"]


def test_a_write_that_fails_halfway_is_undone(deferred):
    deferred.write(".git/info/attributes", "deep/er filter=broken\n")
    deferred.git("config", "filter.broken.smudge", "false")
    deferred.git("config", "filter.broken.required", "true")
    before = state(deferred)
    deferred.tallow("restore", "T001", expect=1)
    assert state(deferred) == before


def test_what_cannot_be_restored_says_why(deferred):
    assert "There is saved work of T001" in refusal(deferred, "T1")
    deferred.write(".git/MERGE_HEAD", deferred.git("rev-parse", "HEAD"))
    assert "A merge is under way" in refusal(deferred, "T001")
    deferred.git("update-ref", "-d", deferred.status()["stories"][0]["saved_ref"])
    assert "git no longer has refs/tallow/deferred/" in refusal(deferred, "T001")


def test_the_latest_deferral_is_the_default_until_the_story_is_done(project):
    first = defer(project, "echo one > one")["run"]
    defer(project, "echo two > two")
    restored = project.json("restore", "T001")
    assert (restored["files"], first in restored["notes"][0]) == (["two"], True)
    project.commit({"two": "two\n"})
    project.configure(stories={"verify": ["true"]})
    project.script()
    project.tallow("run")
    assert "two have been committed since" in project.launches()[2]["prompt"]
    assert "has been done since" in refusal(project, "T001")
    assert project.json("restore", "T001", "--run", first)["files"] == ["one"]


def test_only_the_story_s_own_change_comes_from_commits_that_the_user_lacks(project):
    project.git("switch", "-qc", "other")
    project.commit({"theirs": "x"})
    defer(project, "echo own > own")
    project.git("switch", "-q", "-")
    restored = project.json("restore", "T001")
    assert restored["files"] == ["own"]
    assert "built on a commit" in restored["notes"][0]


def test_a_ref_as_format_2_saved_it_holds_the_agent_s_commits_too(project):
    [story] = defer(project, "echo a > a; git add a; git commit -qm a; echo b > b")["stories"]
    ref = story["saved_ref"]
    old = project.git("commit-tree", "-p", f"{ref}^2", "-m", "Saved", f"{ref}^{{tree}}")
    project.git("update-ref", ref, old)
    with Store() as store:
        store.change("UPDATE progress SET restore_point = baseline")
    assert project.json("restore", "T001")["files"] == ["a", "b"]


@pytest.mark.parametrize("is_isolated", [False, True])
def test_the_work_is_never_mixed_with_that_of_a_run(project, is_isolated):
    project.commit({"tasks.md": TWO_STORIES})
    defer(project, "echo one > one", isolation="worktree" if is_isolated else "none")
    project.script(develop=[[{"wait_for": "never"}]])
    project.tallow("run", "--story", "T002", "--detach")
    wait_for(lambda: project.launches()[1:])
    if is_isolated:
        assert project.json("restore", "T001")["files"] == ["one"]
    else:
        assert "is live in this project" in refusal(project, "T001")
    project.tallow("stop")
    if not is_isolated:
        project.write("half of T002", "")
        assert "stopped in the middle of T002" in refusal(project, "T001")
        (project.root / "half of T002").unlink()
        assert "Commit them first" in project.json("restore", "T001")["notes"][0]


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_a_second_try_is_told_of_the_first(project, command):
    defer(project, "echo half done > half")
    bundle = '{"triage": [{"ids": ["DW-1"], "action": "bundle"}]}'
    project.script(triage=[[{"say": bundle}]])
    project.tallow(command, expect=4)
    first, *_, second = (launch["prompt"] for launch in project.launches())
    assert "earlier" not in first
    assert "An earlier try at T001 was given up" in second
    assert "<output>\nit broke\n</output>" in second
    assert "\n+half done\n" in second
    diff = second.partition("saved: `git ")[2].partition("`")[0]
    assert "+half done" in project.git(*diff.split())


def test_a_story_list_s_spec_does_not_bring_its_tick_back(project):
    project.commit({"stories.yaml": '- id: "T001"\n  title: One\n  description: It\n'})
    spec = "mkdir stories; printf -- '---\\nstatus: in-review\\n---\\n' > stories/T001-one.md"
    defer(project, f"{spec}; echo work > work", backlog="stories.yaml")
    restored = project.json("restore", "T001")
    assert restored["files"] == ["work"]
    assert "stories/T001-one.md holds a story's status" in restored["notes"][0]


async def test_an_editor_restores_too(deferred):
    deferred.commit({"gone": "kept"})
    async with lsp_session(deferred.root) as editor:
        await editor.execute("tallow.restore", {"story": "T001"})
        [refused] = await editor.until(lambda: editor.said("Nothing was restored"))
        refused.click("Restore with conflicts")
        [notice] = await editor.until(lambda: editor.said("The work of T001 is back"))
    assert "mark T001 done in tasks.md" in notice.text
    assert deferred.read("deep/er") == "d\n"
