"""Give each of a session's requests a model to price it by."""

from collections.abc import Sequence
from dataclasses import replace

from tallow.agents import profile
from tallow.agents.contract import AgentSettings
from tallow.budget.usage import Request


class Naming:
    """The model and provider that a session last used. Compactions and totals may name neither."""

    def __init__(self, agent: AgentSettings) -> None:
        self._model, self._provider = profile(agent.name).model_behind(agent.model), ""

    def named(self, requests: Sequence[Request]) -> list[Request]:
        return [*map(self._named, requests)]

    def _named(self, request: Request) -> Request:
        if not request.model:
            terms = request.terms._replace(provider=request.terms.provider or self._provider)
            return replace(request, model=self._model, terms=terms)
        if request.usage.raw:
            self._model, self._provider = request.model, request.terms.provider
        return request
