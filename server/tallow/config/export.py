"""The [export] table. Only the user's own file may have it, and it is never stored or shown."""

import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from tallow.config.values import Amount, Table, Text

TABLE = "export"
_HEADER = re.compile(r" *[\w.-]+ *= *[!-~][ -~]*", re.ASCII)
_METRICS_PATH = "/v1/metrics"


def _address(value: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(value.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return value.strip()
    raise ValueError("must be an address that starts with https:// or http://")


def _header(value: str) -> str:
    if not _HEADER.fullmatch(value):
        raise ValueError('must be written as "Name=value", in ASCII')
    return value


def _folder(value: str) -> str:
    if not (value == "~" or value.startswith(("/", "~/"))):
        raise ValueError("must start with / or ~/")
    return value


class Export(Table):
    endpoint: Annotated[Text, AfterValidator(_address)] | None = Field(
        default=None,
        repr=False,
        title="Collector",
        description='The OTLP/HTTP address, such as "https://collector.example.com:4318". '
        "Left out, nothing is exported.",
    )
    headers: tuple[Annotated[Text, AfterValidator(_header)], ...] = Field(
        default=(),
        repr=False,
        title="Headers",
        description='Each as "Name=value". They add to those in OTEL_EXPORTER_OTLP_HEADERS.',
    )
    folders: tuple[Annotated[Text, AfterValidator(_folder)], ...] = Field(
        default=(),
        title="Folders",
        description='Export only the projects under these, such as "~/work". Left out, all.',
    )
    interval_s: Amount = Field(
        default=60,
        ge=1,
        le=3600,
        title="Interval",
        description="Seconds between exports while a run or a session of your own is spending.",
    )

    @property
    def url(self) -> str:
        parts = urlsplit(self.endpoint or "")
        path = parts.path.rstrip("/").removesuffix(_METRICS_PATH) + _METRICS_PATH
        return parts._replace(path=path).geturl()

    @property
    def host(self) -> str:
        """What messages call the collector, since the rest of its address may hold a token."""
        return urlsplit(self.endpoint or "").netloc.rpartition("@")[2]
