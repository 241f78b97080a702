import pytest

from tallow.budget.usage import Usage
from tallow.store import sessions, spend
from tallow.store.database import Store
from tests.support.stored import add_requests, add_run, add_session

GROUPINGS = [name for name in vars(spend) if name.startswith("BY_")]


@pytest.mark.parametrize("name", GROUPINGS)
def test_every_grouping_splits_the_same_total_and_leaves_out_other_runs(name):
    with Store() as store:
        run_id = add_run(store)
        for run, key in ((run_id, "T001"), (run_id, "T002"), (add_run(store), "T001")):
            add_requests(store, add_session(store, run, key), 30)
        groups = spend.query(store, spend.of_run(run_id), getattr(spend, name))
        expected = sessions.total_usage(sessions.of_run(store, run_id))
        assert spend.total(store, spend.of_run(run_id)).usage == expected
    assert sum((group.usage for group in groups), Usage()) == expected
    assert expected.input == 60 * 50
