"""A subscription's windows in the rollouts of the user's own Codex sessions."""

import json
import os
import time
from datetime import UTC, datetime

from tallow.agents.logs import Logs
from tallow.meter.index import Indexer, stamped
from tallow.meter.windows import saved_windows
from tallow.store import spend
from tallow.store.database import Store

NOW = time.time()


def window(percent, minutes=10_080, resets_in=3_600):
    return {"used_percent": percent, "window_minutes": minutes, "resets_at": NOW + resets_in}


def index(home, name, *limits, age=0, **header):
    """Index a new rollout, and return every reading."""
    moment = datetime.fromtimestamp(NOW - age, UTC).isoformat()
    records = [("session_meta", {"id": name, "cwd": "/work", **header})]
    for number, each in enumerate(limits, 1):
        info = {
            "total_token_usage": {"input_tokens": number},
            "last_token_usage": {"input_tokens": 1},
        }
        records.append(("event_msg", {"type": "token_count", "info": info, "rate_limits": each}))
    path = home / f".codex/sessions/rollout-{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = ({"timestamp": moment, "type": kind, "payload": each} for kind, each in records)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    with Store() as store:
        Indexer(store).index(stamped(Logs(os.environ).find()))
        return [(w.limit_id, w.minutes, w.percent) for w in saved_windows(store.directory)]


def test_a_window_is_known_by_its_limit_and_its_length(scratch_user):
    assert index(
        scratch_user,
        "a",
        {"limit_id": "codex", "primary": window(1, 300), "secondary": window(2)},
        {"primary": window(3), "secondary": None},
        {"limit_id": "codex_other", "primary": window(4)},
        {"limit_id": "codex", "primary": None, "secondary": None},
    ) == [("", 300, 1), ("", 10_080, 3), ("codex_other", 10_080, 4)]


def test_neither_an_older_log_nor_a_forks_copy_replaces_a_reading(scratch_user):
    index(scratch_user, "a", {"primary": window(30)}, age=10)
    index(scratch_user, "b", {"primary": window(90)}, age=20)
    assert index(scratch_user, "c", {"primary": window(5)}, forked_from_id="a") == [
        ("", 10_080, 30)
    ]


def test_limits_of_an_unknown_shape_cost_no_usage(scratch_user):
    odd = None, [], {"primary": {"used_percent": "most"}}, {"primary": window(9, resets_in=-5)}
    assert index(scratch_user, "a", *odd) == []
    with Store() as store:
        assert spend.total(store, spend.of_session("codex:a")).usage.input == 4
