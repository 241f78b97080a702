import errno
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tallow.config.models import Settings
from tallow.night.edits import adoption
from tallow.night.edits.adoption import adopt, discard, undo
from tallow.night.edits.documents import main_skill, memory_document
from tallow.night.edits.learned import END, START, Edit, rules_of
from tallow.night.edits.staging import Change, pending, preview, stage
from tallow.store import runs
from tallow.store.database import Store
from tallow.system.errors import RefusedError, TallowError
from tallow.system.files import write_atomically
from tests.support.stored import PROJECT_ID, add_run

MEMORY = f"# Shop\n\n\n{START}\n- Old\n{END}\n"
NEW = Edit("add", "New")


class Killed(BaseException):
    pass


class Shop:
    def __init__(self, store, root):
        self.store, self.root = store, root
        self.memory = root / "CLAUDE.md"
        self.skill = main_skill(root, Settings()).path
        write_atomically(self.memory, MEMORY)

    def night(self, memory=(), skill=(), run=None):
        run = run or replace(runs.get(self.store, add_run(self.store, "night")), root=self.root)
        changes = [
            Change(memory_document(self.root, Settings()), tuple(memory), True),
            Change(main_skill(self.root, Settings()), tuple(skill), False),
        ]
        with self.store.write():
            stage(self.store, run, changes)
        return run

    def pending(self):
        return pending(self.store, PROJECT_ID)

    def adopt(self):
        return adopt(self.store, PROJECT_ID, self.root, self.pending())

    def undo(self):
        return undo(self.store, PROJECT_ID, self.root)

    def is_untouched(self):
        return self.memory.read_text() == MEMORY and not self.skill.exists()


@pytest.fixture
def shop(tmp_path):
    with Store() as store:
        yield Shop(store, tmp_path.resolve() / "shop")


def fail_write(monkeypatch, number, error):
    writes = []

    def write(path, text):
        writes.append(path)
        if len(writes) == number:
            raise error
        write_atomically(path, text)

    monkeypatch.setattr(adoption, "write_atomically", write)


def test_staging_changes_nothing_and_can_be_repeated(shop):
    run = shop.night([Edit("add", "Draft")], [NEW])
    shop.night([NEW], run=run)
    shop.night()
    (proposal,) = shop.pending()
    (file,) = (runs.folder(shop.store, run.id) / "proposed").iterdir()
    assert preview(shop.root, proposal) == (MEMORY, file.read_text())
    assert rules_of(file.read_text()) == ["Old", "New"]
    assert shop.is_untouched()
    discard(shop.store, [proposal])
    shop.night([NEW], run=run)
    assert shop.pending() == []


def test_adopt_then_undo(shop):
    shop.night([NEW], [NEW])
    staged = shop.pending()
    assert shop.adopt() == [shop.memory, shop.skill]
    assert shop.skill.read_text().startswith("---\nname:")
    assert (rules_of(shop.skill.read_text()), shop.pending()) == (["New"], [])
    assert shop.undo() == [shop.memory, shop.skill]
    assert shop.is_untouched()
    assert shop.pending() == staged
    with pytest.raises(RefusedError, match="no adoption"):
        shop.undo()


def test_hand_edits_survive_adoption_and_undo(shop):
    shop.night([NEW], [NEW])
    shop.memory.write_text(f"Before\n{MEMORY}")
    shop.adopt()
    for path in (shop.memory, shop.skill):
        path.write_text(path.read_text() + "After\n")
    shop.undo()
    assert shop.memory.read_text() == f"Before\n{MEMORY}After\n"
    assert shop.skill.read_text().endswith("---\nAfter\n")


def test_a_rule_written_since_the_night_is_safe_from_its_anchor(shop):
    shop.night([Edit("replace", "Better", anchor="Old")])
    shop.memory.write_text(MEMORY.replace("- Old", "- Old\n- Keep old logs"))
    shop.adopt()
    assert rules_of(shop.memory.read_text()) == ["Better", "Keep old logs"]


def test_a_lost_anchor_refuses_everything(shop):
    shop.night(skill=[NEW])
    shop.night([Edit("replace", "Better", anchor="Old")])
    shop.memory.write_text("Rewritten\n")
    with pytest.raises(RefusedError, match=r'CLAUDE\.md: cannot replace the rule "Old"'):
        shop.adopt()
    assert (shop.memory.read_text(), shop.skill.exists()) == ("Rewritten\n", False)
    assert len(shop.pending()) == 2


def test_two_nights_apply_in_order_through_a_link(shop, tmp_path):
    shared = shop.memory.rename(tmp_path / "shared.md")
    shop.memory.symlink_to(shared)
    first, second = shop.night([NEW]), shop.night([NEW, Edit("add", "Newer")])
    assert [proposal.run_id for proposal in shop.pending()] == [second.id, first.id]
    assert shop.adopt() == [shared.resolve()]
    assert shop.memory.is_symlink()
    assert rules_of(shared.read_text()) == ["Old", "New", "Newer"]


def test_a_moved_project_adopts_and_undoes(shop, tmp_path):
    shop.night([NEW])
    shop.root = shop.root.rename(tmp_path / "moved")
    shop.adopt()
    assert "- New" in (shop.root / "CLAUDE.md").read_text()
    shop.root = shop.root.rename(tmp_path / "moved again")
    shop.undo()
    assert (shop.root / "CLAUDE.md").read_text() == MEMORY


def test_undo_from_another_worktree_reverts_the_one_that_adopted(shop, tmp_path):
    shop.night([NEW])
    shop.adopt()
    shop.root = shutil.copytree(shop.root, tmp_path / "other")
    assert shop.undo() == [shop.memory]


def test_a_failed_write_takes_back_the_others(shop, monkeypatch):
    shop.night([NEW], [NEW])
    fail_write(monkeypatch, 2, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(TallowError, match=r"SKILL\.md: No space left.*Nothing was adopted"):
        shop.adopt()
    assert shop.is_untouched()
    assert len(shop.pending()) == 2


@pytest.mark.parametrize("next_step", ["adopt", "undo"])
def test_an_adoption_cut_between_writes_is_settled_next_time(shop, monkeypatch, next_step):
    shop.night([Edit("delete", anchor="Old")], [NEW])
    fail_write(monkeypatch, 2, Killed())
    with pytest.raises(Killed):
        shop.adopt()
    assert not shop.is_untouched()
    if next_step == "adopt":
        assert shop.adopt() == [shop.memory, shop.skill]
    shop.undo()
    assert shop.is_untouched()


def test_an_undo_cut_short_is_finished_without_undoing_more(shop, monkeypatch):
    for rule in ("First", "Second"):
        shop.night([Edit("add", rule)])
        shop.adopt()
    fail_write(monkeypatch, 1, Killed())
    with pytest.raises(Killed):
        shop.undo()
    shop.undo()
    assert rules_of(shop.memory.read_text()) == ["Old", "First"]


def test_of_several_adopters_at_once_one_wins(shop):
    shop.night([NEW], [NEW])
    staged = shop.pending()

    def adopter():
        with Store() as store:
            adopt(store, PROJECT_ID, shop.root, staged)

    with ThreadPoolExecutor(4) as pool:
        errors = [future.exception() for future in [pool.submit(adopter) for _ in range(4)]]
    assert errors.count(None) == 1
    assert sum("no longer pending" in str(error) for error in errors) == 3
    shop.undo()
    assert shop.is_untouched()
