"""Replies and totals as Claude Code reports them, in its transcripts and on stdout alike."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

from tallow.agents.claude import PROFILE
from tallow.agents.records import Count, Usd
from tallow.budget.usage import NARROWED_BY, STANDARD, OwnCost, Request, Terms, Usage

SYNTHETIC_MODEL = "<synthetic>"


class ApiMessage(msgspec.Struct, gc=False):
    id: str = ""
    model: str = ""
    usage: ApiUsage | None = None
    stop_reason: str | None = None

    def reply_id(self, request_id: str | None) -> str:
        """Return what tells this reply from all others. A relay may give them one message id."""
        if not request_id and self.usage:
            fresh, _, read, written = self.usage.counters()
            request_id = f"{fresh}:{read}:{written}"
        return f"{self.id}{NARROWED_BY}{request_id}"

    def requests(self, reply_id: str, timestamp: float | None = None) -> list[Request]:
        """Return the reply, and then what was billed beside it, such as an advisor's answers.

        An error that Claude Code wrote in the model's place has none.
        """
        usage = self.usage
        if usage is None or self.model == SYNTHETIC_MODEL:
            return []
        counted, terms = usage.counted(), usage.terms()
        found = [Request(PROFILE.name, reply_id, counted, self.model, timestamp, terms=terms)]
        for step in usage.iterations or ():
            # The reply's own counters are the sum of its `message` steps, or repeat another step.
            if step.type != "message" and (extra := step.counted()) != counted:
                key, model = f"{reply_id}:{len(found)}", step.model or self.model
                its = step.terms()._replace(us_only=terms.us_only)
                its = its if step.model else its._replace(fast=terms.fast)
                found.append(Request(PROFILE.name, key, extra, model, timestamp, terms=its))
        return found


class ApiUsage(msgspec.Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: _CacheWrites | None = None
    server_tool_use: _ServerTools | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: list[_Iteration] | None = None

    def counted(self) -> Usage:
        return Usage(*self.counters())

    def counters(self) -> tuple[int, int, int, int]:
        return (
            self.input_tokens or 0,
            self.output_tokens or 0,
            self.cache_read_input_tokens or 0,
            self.cache_creation_input_tokens or 0,
        )

    def terms(self) -> Terms:
        fast, us_only = self.speed == "fast", self.inference_geo == "us"
        hour_long = (self.cache_creation and self.cache_creation.ephemeral_1h_input_tokens) or 0
        searches = (self.server_tool_use and self.server_tool_use.web_search_requests) or 0
        if not (fast or us_only or hour_long or searches):
            return STANDARD
        return Terms(fast=fast, us_only=us_only, cache_write_1h=hour_long, web_searches=searches)

    def updated(self, later: ApiUsage) -> ApiUsage:
        """Return this with a stream's closing figures, which need not repeat the opening ones."""
        given = {name: value for name, value in msgspec.structs.asdict(later).items() if value}
        return msgspec.structs.replace(self, **given)


class _Iteration(ApiUsage):
    type: str = "message"
    model: str | None = None


class _CacheWrites(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class _ServerTools(msgspec.Struct, gc=False):
    web_search_requests: Count | None = None


class ModelTotal(msgspec.Struct, rename="camel"):
    """What Claude Code has added up for one model."""

    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    usd: Usd | None = msgspec.field(default=None, name="costUSD")
    cost_basis: str | None = None

    def counted(self) -> Usage:
        return Usage(*msgspec.structs.astuple(self)[:4])


def cost_reports(totals: Mapping[str, ModelTotal], timestamp: float | None = None) -> list[Request]:
    """Return Claude Code's own cost for each model whose price it knows."""
    return [
        Request(
            PROFILE.name,
            f"cost:{model}:{total.counted().raw}:{total.usd}",
            Usage(),
            model.removesuffix("[1m]"),
            timestamp,
            terms=Terms(own_cost=OwnCost(total.usd, total.counted())),
        )
        for model, total in totals.items()
        if total.usd and total.cost_basis != "unknown"
    ]
