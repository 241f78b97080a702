import os
import ssl
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceResponse,
)

from tallow.budget.usage import DEMO_MODEL, ModelUsage, OwnCost, Request, Terms, Usage
from tallow.config.load import check_settings, load_settings
from tallow.hooks import verdict
from tallow.meter.export import attributes, background, exporter
from tallow.meter.export.counters import risen
from tallow.meter.export.soon import export_soon
from tallow.meter.watcher import Watcher
from tallow.onboarding.export_checks import export_checks
from tallow.store import exports, ledger
from tallow.store.database import Store
from tallow.store.exports import Series
from tallow.system.places import config_dir, data_dir
from tests.support.collector import (
    CACHE_READ,
    CACHE_WRITE,
    COST,
    INPUT,
    OUTPUT,
    UNPRICED,
    Collector,
    decode,
    free_port,
    ledger_totals,
    turn_on,
    wait_for_detached_exports,
)
from tests.support.logs import append
from tests.support.own_logs import claude_log, claude_reply, spend
from tests.support.project import TALLOW, wait_for
from tests.support.stored import PRICED_MODEL, add_requests, add_run, add_session

TOKEN = "t0ken-of-the-collector"
MILLION = 1_000_000
REFUSED_POINTS = ExportMetricsServiceResponse(partial_success={"rejected_data_points": 2})


@pytest.fixture
def collector():
    with Collector() as collector:
        turn_on(collector.url)
        yield collector
        # An export that found the collector gone would stay, to try again.
        wait_for_detached_exports()


@pytest.fixture
def store():
    with Store() as store:
        yield store


def charge(store, usage, model=PRICED_MODEL, key="T001", request_id=None):
    session = add_session(store, add_run(store), key)
    ledger.record(store, session, Request("claude", request_id or session, usage, model))
    return session


def doctor(project):
    (check,) = export_checks(load_settings(project.root).export)
    return check.level, check.detail


def stored_bytes():
    return b"".join(path.read_bytes() for path in data_dir().rglob("*") if path.is_file())


def test_the_counters_follow_the_conventions(project, collector, store):
    charge(store, Usage(input=1_000, output=200, cache_read=30_000, cache_write=4_000))
    charge(store, Usage(input=5, output=2), "private-model", "T002")
    spend(project.root, "mine", 70)

    assert project.json("export") == {"collector": collector.url[7:], "series": 10}

    tokens = {INPUT: 35_000, OUTPUT: 200, CACHE_READ: 30_000, CACHE_WRITE: 4_000}
    assert collector.totals(story="T001") == tokens | {COST: pytest.approx(0.03)}
    assert collector.totals(story="T002") == {INPUT: 5, OUTPUT: 2, UNPRICED: 7}
    assert not [p for p in collector.points if p.metric == COST and not p.value]
    assert collector.totals() == ledger_totals(project)
    assert collector.requests[0][0] == "/v1/metrics"
    assert next(p.labels for p in collector.points if p.value == 70) == {
        "service.name": "tallow",
        "service.instance.id": exports.exporter(store).instance_id,
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": "claude-sonnet-4-6",
        "gen_ai.token.modality": "unknown",
        "tallow.agent": "claude",
        "tallow.project": "a project",
        "tallow.started_by": "user",
    }


def test_the_demo_is_left_out(project, collector, store):
    charge(store, Usage(input=9), DEMO_MODEL)
    assert project.json("export")["series"] == 0
    assert (len(collector.requests), collector.points) == (1, [])


def test_history_starts_at_its_total_and_a_later_series_at_zero(project, collector, store):
    charge(store, Usage(output=100), key="T001")
    project.tallow("export")
    charge(store, Usage(output=7), key="T002")
    project.tallow("export")
    values = [(p.labels["tallow.story"], p.value) for p in collector.points if p.metric == OUTPUT]
    assert values == [("T001", 100), ("T002", 0), ("T002", 7)]


@pytest.mark.parametrize(
    ("key", "sent"),
    [
        *((key, key) for key in ("T001", "SHOP-142", "DW-3", "1.2", "17")),
        ("3-4a-fire-the-supplier", "3-4a"),
        *((key, "story-1") for key in ("fire-the-supplier", "acme-2027", "4111-1111-1111", "b52")),
    ],
)
def test_a_story_is_named_by_its_id_and_never_by_its_title(project, collector, store, key, sent):
    charge(store, Usage(input=1), key=key)
    project.tallow("export")
    assert collector.values_of("tallow.story") == {sent}


@pytest.mark.parametrize(
    ("model", "provider", "sent"),
    [
        ("gpt-5", "", ("openai", "gpt-5")),
        ("anthropic/claude-opus-4", "openrouter", ("openrouter", "anthropic/claude-opus-4")),
        ("/home/someone/q.gguf", "ollama", ("ollama", "q.gguf")),
        ("arn:aws:bedrock:us:123456789012:profile/p1", "amazon-bedrock", ("aws.bedrock", "p1")),
        ("words of some kind", "", ("unknown", "unknown")),
    ],
)
def test_a_models_name_holds_no_path_or_text(model, provider, sent):
    assert tuple(attributes.of_model(ModelUsage(model, Usage(), Terms(provider))).values()) == sent


def test_only_a_repository_gives_its_name(project, collector, scratch_user):
    (scratch_user / ".git").mkdir()
    (letters := project.root.with_name("letters to the lawyer")).mkdir()
    for number, folder in enumerate((scratch_user, letters, project.root / "src")):
        spend(folder, str(number), session=str(number))
    project.tallow("export")
    assert collector.values_of("tallow.project") == {"other", "a project"}
    assert str(project.root.parent).encode() not in collector.requests[0][2]


def test_folders_keep_other_projects_out_until_they_are_named(project, collector, scratch_user):
    spend(project.root, "private", 5)
    spend(scratch_user / "work/shop", "work", 70, session="work")
    turn_on(collector.url, folders=["~/work"])
    project.tallow("export")
    assert collector.totals()[INPUT] == 70
    turn_on(collector.url)
    project.tallow("export")
    assert collector.totals()[INPUT] == 75


def test_variables_alone_do_not_turn_it_on(project, monkeypatch):
    with Collector() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("OTEL_METRICS_EXPORTER", "otlp")
        project.tallow("run")
        export_soon(data_dir())
        assert "The export is off" in project.json("export", expect=2)["error"]
    assert collector.requests == []
    assert not (data_dir() / "export").exists()


def test_a_project_cannot_choose_the_collector(project, collector):
    with Collector() as theirs:
        project.write("tallow.toml", f'\n[export]\nendpoint = "{theirs.url}"\n')
        (problem,) = check_settings(project.root)
        project.tallow("export")
    assert (problem.line, problem.message[:35]) == (2, "[export] is not a project's to set.")
    assert (len(collector.requests), theirs.requests) == (1, [])


@pytest.mark.parametrize(
    "table",
    [{"endpoint": TOKEN}, {"headers": [TOKEN]}, {"headers": f"a={TOKEN}"}, {"folders": [TOKEN]}],
)
def test_a_mistake_is_explained_without_its_value(project, table):
    turn_on(**{"endpoint": "http://127.0.0.1:1"} | table)
    said = project.tallow("export", expect=2).stderr
    assert f"export.{next(iter(table))} must" in said
    assert TOKEN not in said


def test_headers_and_resource_attributes_are_honoured(project, collector, store, monkeypatch):
    turn_on(f"{collector.url}/otlp/v1/metrics/", headers=["X-Team = shop"])
    charge(store, Usage(input=5))
    with monkeypatch.context() as shell:
        shell.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Bearer%20{TOKEN}")
        shell.setenv("OTEL_RESOURCE_ATTRIBUTES", "team=shop,service.instance.id=1")
        shell.setenv("OTEL_SERVICE_NAME", "another-program")
        shell.setenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta")
        project.tallow("export")
    path, headers, _ = collector.requests[0]
    assert path == "/otlp/v1/metrics"
    assert (headers["Authorization"], headers["X-Team"]) == (f"Bearer {TOKEN}", "shop")

    project.tallow("export", "--all")  # As from cron, which has no such variables.
    assert collector.values_of("team") == {"shop"}
    assert collector.values_of("service.name") == {"tallow"}
    assert collector.totals()[INPUT] == 5


def test_a_private_authority_is_trusted_only_when_named(project, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = "-keyout", key, "-out", certificate
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Collector(tls) as collector:
        turn_on(collector.url)
        assert "TLS handshake failed" in project.json("export", expect=1)["error"]
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", str(certificate))
        project.tallow("export")
    assert len(collector.requests) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((503, {}, b""), "503 Service Unavailable."),
        ((401, {}, TOKEN.encode()), "401 Unauthorized. Check export.headers"),
        ((307, {"Location": "/elsewhere"}, b""), "307 Temporary Redirect."),
        ((202, {"Content-Type": "text/html"}, b"<p>Sign in"), "a web page"),
        ((202, {}, REFUSED_POINTS.SerializeToString()), "refused 2 of the values"),
        (None, "cannot be reached"),
    ],
)
def test_an_outage_is_told_and_loses_nothing(project, collector, store, answer, cause):
    assert "Nothing has gone" in doctor(project)[1]
    charge(store, Usage(input=100))
    project.tallow("export")
    charge(store, Usage(input=20))
    collector.answer = lambda _: answer
    turn_on(collector.url if answer else f"http://me:{TOKEN}@127.0.0.1:{free_port()}/{TOKEN}")

    assert cause in project.json("export", expect=1)["error"]
    level, detail = doctor(project)
    assert (level, cause in detail, "last succeeded" in detail) == ("warning", True, True)
    assert len(collector.requests) == 1 + bool(answer)
    assert TOKEN.encode() not in stored_bytes()

    collector.answer = lambda _: None
    turn_on(collector.url)
    project.tallow("export")
    assert collector.totals() == ledger_totals(project)
    assert doctor(project)[0] == "ok"


@pytest.mark.parametrize("fatal_request", [2, 3])
def test_a_kill_after_the_collector_accepts_counts_nothing_twice(
    project, collector, store, fatal_request
):
    def kill(_):
        if len(collector.requests) == fatal_request:
            victim.kill()
            victim.wait()

    charge(store, Usage(input=100))
    project.tallow("export")
    charge(store, Usage(input=20))
    charge(store, Usage(input=3), key="T002")
    collector.answer = kill
    victim = subprocess.Popen([TALLOW, "export"])
    assert victim.wait() == -9
    charge(store, Usage(input=4_000))
    project.tallow("export")
    assert collector.totals()[INPUT] == 4_123


def test_exporters_at_once_count_nothing_twice(project, collector, store):
    project.tallow("export")
    charge(store, Usage(input=100))
    collector.answer = lambda _: time.sleep(0.2)
    exporters = [subprocess.Popen([TALLOW, "export"]) for _ in range(3)]
    assert [each.wait() for each in exporters] == [0, 0, 0]
    assert [p.value for p in collector.points if p.metric == INPUT] == [0, 100, 100, 100]


def test_a_request_that_is_raised_long_after_adds_only_the_rest(project, collector):
    reply = claude_reply("one", project.root, at="2026-01-05T10:00:00Z")
    for tokens in (100, 130):
        reply["message"]["usage"]["output_tokens"] = tokens
        append(claude_log(project.root), reply)
        project.tallow("export")
    assert collector.totals()[OUTPUT] == 130
    assert collector.totals() == ledger_totals(project)


def test_a_request_that_moves_to_a_run_counts_once(project, collector, store):
    spend(project.root, "moved", 100)
    project.tallow("export")
    moved = store.value("SELECT request_id FROM ledger")
    charge(store, Usage(input=130), "claude-sonnet-4-6", request_id=moved)
    project.tallow("export")
    assert collector.totals() == ledger_totals(project)
    assert collector.totals(started_by="tallow")[INPUT] == 30

    # The run gets its share once the user has really spent what was put down to them.
    spend(project.root, "mine", 250)
    project.tallow("export")
    assert [collector.totals(started_by=who)[INPUT] for who in ("tallow", "user")] == [130, 250]
    assert collector.totals() == ledger_totals(project)


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)), max_size=6))
def test_no_series_falls_and_the_total_never_passes_the_ledgers(pairs):
    series = [Series(INPUT, f'{{"n": "{n}"}}', 0, *pair) for n, pair in enumerate(pairs)]
    after = {each.attributes: each.published for each in (*series, *risen(series))}
    assert all(s.published <= after[s.attributes] <= max(s.counted, s.published) for s in series)
    assert sum(after.values()) == max(sum(p[0] for p in pairs), sum(p[1] for p in pairs))


def test_a_new_price_changes_only_new_spend(project, collector):
    for number, price in enumerate((None, 10, 1, 100)):
        turn_on(collector.url, [{"model": "ours", "input": price, "output": 0}] if price else [])
        spend(project.root, str(number), MILLION, model="ours")
        project.tallow("export")
    assert collector.totals() == {INPUT: 4 * MILLION, UNPRICED: MILLION, COST: 111}


def test_an_agents_own_cost_counts_when_it_comes_after_the_tokens(project, collector, store):
    session = charge(store, used := Usage(input=100), "ours")
    project.tallow("export")
    total = Request("claude", "total", Usage(), "ours")
    ledger.record(store, session, replace(total, terms=Terms(own_cost=OwnCost(2.5, used))))
    project.tallow("export")
    project.tallow("export")
    assert collector.totals()[COST] == pytest.approx(2.5)


def test_a_year_of_stories_goes_in_small_requests_and_only_once(project, collector, store):
    with store.write():
        run = add_run(store)
        for number in range(600):
            add_requests(store, add_session(store, run, f"T{number}"), 1)
    assert project.json("export")["series"] == 600 * 3
    assert max(len(decode(body)) for *_, body in collector.requests) == 1_000
    assert project.json("export")["series"] == 0

    with Collector() as another:
        turn_on(another.url)
        project.tallow("export")
    assert another.totals() == collector.totals() == ledger_totals(project)


def test_an_export_never_reads_the_ledger(collector, store):
    charge(store, Usage(input=100))
    store.change("ALTER TABLE ledger RENAME TO out_of_reach")
    exporter.export(store, by_hand=True)
    assert collector.totals()[INPUT] == 100


def test_a_missing_extra_is_explained(project, collector, monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk", None)
    assert "tallow[otlp]" in doctor(project)[1]
    assert "tallow[otlp]" in project.json("export", expect=1)["error"]


def test_a_run_is_exported_as_it_goes_and_at_its_end_and_keeps_no_token(
    project, collector, monkeypatch
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"key={TOKEN},not a header {TOKEN}")
    turn_on(collector.url, headers=[f"Authorization=Bearer {TOKEN}"], interval_s=1)
    work = {"spend": 20, "shell": "env | grep OTEL_; echo work > work.txt"}
    project.script(develop=[[{"spend": 100, "wait_for": "go"}, work]])
    project.tallow("run", "--detach")
    wait_for(lambda: collector.totals().get(INPUT) == 100)

    # With so long an interval, the rest can come only from the export at the run's end.
    turn_on(collector.url, headers=[f"Authorization=Bearer {TOKEN}"], interval_s=3600)
    project.tallow("stop")
    project.release("go")
    project.tallow("resume")
    wait_for(lambda: collector.totals().get(INPUT) == project.billed()["input"])
    assert collector.values_of("tallow.project") == {"a project"}
    assert b"OTEL_EXPORTER_OTLP_HEADERS=" in stored_bytes()
    assert TOKEN.encode() not in stored_bytes()


def test_a_killed_workers_spend_is_exported(project, collector):
    turn_on(collector.url, interval_s=3600)
    project.script(develop=[[{"spend": 100, "wait_for": "never"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(100)
    assert collector.requests == []
    project.kill_worker()
    wait_for(lambda: collector.totals().get(INPUT) == 100)


def test_an_installation_without_the_extra_borrows_one_that_has_it(
    project, collector, store, monkeypatch
):
    project.tallow("export")
    charge(store, Usage(input=100))
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk", None)
    monkeypatch.setattr(sys, "executable", "false")
    assert background._export(store.directory)
    assert collector.totals()[INPUT] == 100


def test_the_watcher_has_own_sessions_exported(project, collector, store):
    turn_on(collector.url, interval_s=1)
    watcher = Watcher(store, project.root, pytest.fail)
    watcher.look()
    spend(project.root, "mine", 70)
    watcher.look()
    wait_for(lambda: collector.totals().get(INPUT) == 70)


def test_an_agents_hook_has_its_session_exported(project, collector):
    turn_on(collector.url, interval_s=1)
    log = spend(project.root, "mine", 70)
    verdict.check(str(project.root), agent="claude", session_id="mine", transcript=str(log))
    wait_for(lambda: collector.totals().get(INPUT) == 70)


def test_export_soon_starts_one_export_an_interval(collector, store, monkeypatch):
    started = []
    monkeypatch.setattr(background, "start_detached", lambda *args, **_: started.append(args))
    for due, expected in ((None, 1), (time.time() - 1, 2), (time.time() + 86_400, 3)):
        if due:
            os.utime(store.directory / "export-due", (due, due))
        for _ in range(5):
            export_soon(store.directory)
        assert len(started) == expected


def test_a_file_as_windows_saves_it_turns_it_on():
    config_dir().mkdir(parents=True)
    text = '\ufeff[export]\r\nendpoint = "http://127.0.0.1:1"\r\ninterval_s = "5"\r\n'
    (config_dir() / "config.toml").write_bytes(text.encode())
    assert background.interval_seconds() == load_settings(Path.home()).export.interval_s == 5


def test_the_usual_paths_do_not_load_opentelemetry():
    modules = "runs.worker hooks.verdict meter.watcher onboarding.doctor cli.commands.export"
    imports = "".join(f"import tallow.{name}; " for name in modules.split())
    code = f"{imports}import sys; sys.exit('opentelemetry' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
