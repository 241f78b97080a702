"""Send counters with OpenTelemetry's exporter, which reads the OTEL_* headers and certificates."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from http.client import responses
from typing import Any

import requests
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceResponse,
)
from opentelemetry.sdk.metrics import export as data
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from tallow.config.export import Export
from tallow.meter.export.counters import METRICS
from tallow.store.exports import Series
from tallow.system.errors import TallowError

_TIMEOUT_SECONDS = 10
# Backends keep times to the millisecond, and refuse two values for one time.
_TICK_SECONDS = 0.002
_HEADERS_ADVICE = " Check export.headers, or OTEL_EXPORTER_OTLP_HEADERS."
_CAUSES: dict[type[Exception], str] = {
    requests.exceptions.SSLError: "The TLS handshake failed. Check the address's scheme, and "
    "name a private authority's file in OTEL_EXPORTER_OTLP_CERTIFICATE.",
    requests.Timeout: f"It did not answer in {_TIMEOUT_SECONDS} seconds.",
    requests.ConnectionError: "It cannot be reached, or does not speak OTLP over HTTP there.",
    requests.exceptions.InvalidHeader: f"A header is not valid.{_HEADERS_ADVICE}",
    requests.RequestException: "The request failed.",
    OSError: "A certificate or key that an OTEL_EXPORTER_OTLP_* variable names cannot be read.",
}

# The libraries log addresses and any header that they cannot parse.
for _library in ("opentelemetry", "urllib3"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)


def resource_from_environment() -> dict[str, str]:
    """Return OTEL_RESOURCE_ATTRIBUTES, less those that name some other program."""
    found = OTELResourceDetector().detect().attributes.items()
    return {key: str(value) for key, value in found if not key.startswith("service.")}


class Collector:
    def __init__(self, settings: Export, resource: Mapping[str, str]) -> None:
        self._host, self._resource, self._session = settings.host, Resource(resource), _Session()
        pairs = (each.partition("=") for each in settings.headers)
        self._exporter = OTLPMetricExporter(
            settings.url,
            headers={name.strip(): value.strip() for name, _, value in pairs},
            timeout=_TIMEOUT_SECONDS,
            session=self._session,
        )

    def send(self, series: Sequence[Series]) -> None:
        """Send the published values in one request. Raises TallowError unless all are taken."""
        time.sleep(_TICK_SECONDS)
        scope = data.ScopeMetrics(InstrumentationScope("tallow"), _metrics(series), "")
        request = data.MetricsData([data.ResourceMetrics(self._resource, [scope], "")])
        if self._exporter.export(request) is not data.MetricExportResult.SUCCESS:
            raise TallowError(f"Cannot export to {self._host}. {self._session.cause}")


def _metrics(series: Sequence[Series]) -> list[data.Metric]:
    now, points = time.time_ns(), defaultdict(list)
    for each in series:
        parts, started = METRICS[each.metric].parts, min(now, int(each.started_at * 1e9))
        value = each.published if parts == 1 else each.published / parts
        point = data.NumberDataPoint(json.loads(each.attributes), started, now, value)
        points[each.metric].append(point)
    cumulative = data.AggregationTemporality.CUMULATIVE
    return [
        data.Metric(name, metric.description, metric.unit, data.Sum(points[name], cumulative, True))
        for name, metric in METRICS.items()
        if name in points
    ]


class _Session(requests.Session):
    """A session that keeps the cause of a failure, in words that hold no token.

    The exporter alone would take a login page, or a refusal of some points, for a success. It is
    given an error that it does not retry, since the next export repeats this one.
    """

    cause = "The request could not be made."

    def request(self, *args: Any, **options: Any) -> requests.Response:
        options["allow_redirects"] = False
        try:
            response = super().request(*args, **options)
        except (OSError, ValueError) as error:
            causes = (words for kind, words in _CAUSES.items() if isinstance(error, kind))
            self.cause = next(causes, self.cause)
            raise TallowError(self.cause) from None
        if cause := _refusal(response):
            self.cause = cause
            raise TallowError(cause)
        return response


def _refusal(response: requests.Response) -> str | None:
    status, kind = response.status_code, response.headers.get("Content-Type", "")
    if not 200 <= status < 300:
        advice = _HEADERS_ADVICE if status in (401, 403) else ""
        return f"It answered {status} {responses.get(status, '')}".rstrip() + f".{advice}"
    if "html" in kind:
        return "It answered with a web page, so this is not a collector's address."
    try:
        reply = ExportMetricsServiceResponse.FromString(response.content)
    except DecodeError:  # Some backends answer in JSON.
        return None
    rejected = reply.partial_success.rejected_data_points
    return f"It refused {rejected:,} of the values. Its own log says why." if rejected else None
