"""The export, against the OpenTelemetry Collector's own receiver."""

import os
import subprocess
from itertools import pairwise

import httpx2

from tallow.store import exports
from tallow.store.database import Store
from tests.support.collector import (
    COST,
    INPUT,
    UNPRICED,
    Collector,
    OtelTui,
    decode,
    free_port,
    ledger_totals,
    totals,
    turn_on,
    wait_for_detached_exports,
)
from tests.support.own_logs import spend
from tests.support.project import TALLOW, TWO_STORIES, wait_for

TOKEN = "t0ken-of-the-collector"
HEADERS = [f"Authorization=Bearer {TOKEN}"]
STORY = {"input": 1_001, "output": 203, "cache_read": 30_007, "cache_write": 4_009}


def test_a_real_receivers_totals_equal_the_ledgers_across_an_outage_and_a_kill(project):
    project.env, port = dict(os.environ), free_port()
    address = f"http://127.0.0.1:{port}"
    project.commit({"tasks.md": TWO_STORIES})
    project.script(develop=[[{"spend": STORY, "shell": "echo work >> work.txt"}]])
    spend(project.root, "before", 700_001)
    turn_on(address, headers=HEADERS, interval_s=3)

    # The receiver is down for a whole run, whose own export gets through once it is up.
    project.tallow("run")
    assert "cannot be reached" in project.json("export", expect=1)["error"]
    with OtelTui(port, TOKEN) as receiver, Collector() as relay, Store() as store:
        wait_for_detached_exports()
        assert exports.exporter(store).succeeded_at

        def pass_on_and_kill(body):
            headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/x-protobuf"}
            httpx2.post(f"{address}/v1/metrics", content=body, headers=headers).raise_for_status()
            if any(point.value == 700_001 + 50_003 for point in decode(body)):
                exporter.kill()
                exporter.wait()

        # The exporter dies when the receiver has taken the new total, before it hears so.
        spend(project.root, "at the kill", 50_003)
        relay.answer = pass_on_and_kill
        turn_on(relay.url)
        exporter = subprocess.Popen([TALLOW, "export"])
        assert exporter.wait() == -9

        turn_on(address, headers=HEADERS)
        spend(project.root, "after", 9_001, model="claude-haiku-4-5")
        project.tallow("export")
        # The screen lags. Only two requests had one series of input: the fatal one and the last.
        wait_for(lambda: [*pairwise(receiver.rows())].count(((INPUT, "1"), (COST, "1"))) == 2)
        points = receiver.points()

    assert totals(points) == ledger_totals(project)
    assert totals(points, started_by="user")[INPUT] == 700_001 + 50_003 + 9_001
    assert totals(points, started_by="tallow")[UNPRICED] == sum(project.billed().values())
    assert totals(points, story="T002")[UNPRICED] == sum(project.billed().values()) / 2
    assert [point.value for point in points].count(700_001 + 50_003) == 2
