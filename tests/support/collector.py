"""Collectors for the export: a small one that can misbehave, and the real otel-tui."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import psutil
import pytest
import tomlkit
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE

from tallow.meter.export import background
from tallow.system.places import config_dir, data_dir
from tests.support.project import wait_for

INPUT, OUTPUT, CACHE_READ, CACHE_WRITE = (
    f"gen_ai.client.inference.usage.{name}_tokens"
    for name in ("input", "output", "cache_read.input", "cache_write.input")
)
COST, UNPRICED = "tallow.usage.cost", "tallow.usage.unpriced_tokens"


def turn_on(endpoint, prices=(), **more):
    config_dir().mkdir(parents=True, exist_ok=True)
    tables = {"export": {"endpoint": endpoint, **more}, "prices": [*prices]}
    (config_dir() / "config.toml").write_text(tomlkit.dumps(tables))


def wait_for_detached_exports():
    ours = {background.__name__, str(data_dir())}

    def is_ours(process):
        return ours <= {*(process.info["cmdline"] or ())}

    wait_for(lambda: not any(map(is_ours, psutil.process_iter(["cmdline"]))))


class Point(NamedTuple):
    metric: str
    labels: dict[str, str]
    """The resource's attributes and the point's."""
    started: object
    value: float


def totals(points, **labels):
    """Each metric's sum as a backend has it, for which a fall or a new start time is a restart."""
    wanted = {f"tallow.{name}": value for name, value in labels.items()}.items()
    series, sums = defaultdict(list), Counter()
    for point in (each for each in points if wanted <= each.labels.items()):
        series[point.metric, frozenset(point.labels.items()), point.started].append(point.value)
    for (metric, *_), values in series.items():
        pairs = zip(values, [*values[1:], -1], strict=True)
        sums[metric] += sum(value for value, following in pairs if following < value)
    return dict(+sums)


def ledger_totals(project):
    """The same by `tallow usage`."""
    report = project.json("usage", "--all")
    used, dollars = report["usage"], report["dollars"]
    sums = {
        INPUT: used["input"] + used["cache_read"] + used["cache_write"],
        OUTPUT: used["output"],
        CACHE_READ: used["cache_read"],
        CACHE_WRITE: used["cache_write"],
        COST: dollars["usd"] or 0,
        UNPRICED: dollars["unpriced_tokens"],
    }
    return pytest.approx(dict(+Counter(sums)), abs=1e-5)


class Collector:
    """Listens on the loopback while it is entered.

    `answer` gets each request's body and may return (status, headers, body) in place of a success.
    The points of a request are kept unless that status is an error.
    """

    def __init__(self, tls=None):
        self.points, self.requests, self.answer = [], [], lambda body: None
        collector = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                collector.requests.append((self.path, self.headers, body))
                status, headers, reply = collector.answer(body) or (200, {}, b"")
                if status == 200:
                    collector.points += decode(body)
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(reply)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def totals(self, **labels):
        return totals(self.points, **labels)

    def values_of(self, label):
        return {point.labels.get(label) for point in self.points}


def decode(body):
    points = []
    for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
        for metric in (each for scope in resource.scope_metrics for each in scope.metrics):
            assert metric.sum.is_monotonic
            assert metric.sum.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
            for point in metric.sum.data_points:
                pairs = *resource.resource.attributes, *point.attributes
                labels = {pair.key: pair.value.string_value for pair in pairs}
                value = point.as_int or point.as_double
                points.append(Point(metric.name, labels, point.start_time_unix_nano, value))
    return points


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class OtelTui:
    """The OpenTelemetry Collector's own receiver, with a viewer, whose screen is read by tmux."""

    def __init__(self, port, token):
        program = os.environ.get("OTEL_TUI") or shutil.which("otel-tui")
        assert program, "Put otel-tui on PATH or set OTEL_TUI."
        ports = "--http", str(port), "--grpc", str(free_port())
        options = "--host", "127.0.0.1", *ports, "--disable-internal-metrics"
        self._command, self._port = ["env", f"AUTH_TOKEN={token}", program, *options], port

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        size = "-x", "240", "-y", "260"
        self._pid = int(self._tmux("new", "-dPF", "#{pane_pid}", *size, *self._command))
        wait_for(lambda: "Traces" in self._screen() and self._is_listening())
        self._tmux("send", "Tab")
        wait_for(lambda: "Metrics (m)" in self._screen())
        return self

    def __exit__(self, *_):
        os.kill(self._pid, signal.SIGKILL)
        self._folder.cleanup()

    def rows(self):
        """The metric and the count of points in each row, which is one metric of one request."""
        return re.findall(r"^║tallow +(\S+) +Sum +(\d+)", self._screen(), re.MULTILINE)

    def points(self):
        """Every point that it has taken, in order."""
        rows, points, shown = self.rows(), [], None
        self._tmux("send", "Down")
        for number, (metric, count) in enumerate(rows):
            self._tmux("send", "Down" if number else "Up")
            shown = wait_for(lambda row=(metric, int(count), shown): self._details(*row), 20)
            resource, *parts = shown.split("start timestamp: ")
            for part in parts:
                pairs = re.findall(r"─((?:service|gen_ai|tallow)\.[\w.]+): (.*)", resource + part)
                value = sum(map(float, re.findall(r"─(?:int|double): (\S+)", part)))
                points.append(Point(metric, dict(pairs), part.partition("\n")[0], value))
        return points

    def _details(self, metric, count, earlier):
        screen = self._screen()
        time.sleep(0.05)
        if screen != self._screen():  # It is still being drawn.
            return None
        lines = screen.partition("Chart (c)")[0].split("\n")
        text = "\n".join(line.partition("║│")[2].rstrip(" │") for line in lines)
        is_whole = f"─name: {metric}\n" in text and text.count("tallow.started_by") == count
        return is_whole and text != earlier and text

    def _is_listening(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self._port)) == 0

    def _screen(self):
        return self._tmux("capture-pane", "-p")

    def _tmux(self, *args):
        command = ["tmux", "-u", "-f", os.devnull, "-S", f"{self._folder.name}/socket", *args]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
