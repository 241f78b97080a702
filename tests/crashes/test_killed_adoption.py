import itertools

from tallow.night.edits import adoption
from tallow.night.edits.staging import pending
from tallow.store.database import Store
from tests.support.forked_workers import in_a_fork
from tests.support.night_world import RULES
from tests.support.nights import SampleNight, adopt_pending
from tests.support.stored import PROJECT_ID

MEMORY = "# Notes\r\n"


def test_an_adoption_killed_after_any_effect_is_whole_once_repeated_and_undoes_cleanly(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    (root / "CLAUDE.md").write_bytes(MEMORY.encode())
    SampleNight(root).go()
    for place in itertools.count(1):
        adopter = in_a_fork(adopt_pending, root, die_after=place)
        adopter.join()
        with Store() as store:
            if pending(store, PROJECT_ID):
                adopt_pending(root)
            texts = "".join(path.read_text() for path in root.rglob("*.md"))
            assert [texts.count(rule) for rule in RULES.values()] == [1, 1]
            adoption.undo(store, PROJECT_ID, root)
        assert [path.read_bytes() for path in root.rglob("*.md")] == [MEMORY.encode()]
        if adopter.exitcode == 0:
            break
    assert place > 4
