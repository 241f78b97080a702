"""The variables that a job needs and that Tallow never writes down, since they may hold secrets."""

import os
from fnmatch import fnmatchcase

from tallow.agents import NAMES, profile
from tallow.config.agents import Agent, Stage
from tallow.config.models import Settings
from tallow.models.choose import ROLES, model_settings
from tallow.models.endpoint import PROVIDERS, Endpoint
from tallow.store.runs import RunKind
from tallow.system.environment import ADDRESSES_VARIABLE

_PROXIES = ("HTTPS_PROXY", "https_proxy")
_FOR_PULL_REQUESTS = (
    "GH_*TOKEN",
    "GITHUB_*TOKEN",
    "GITLAB_*TOKEN",
    "GITLAB_HOST",
    "GIT_SSH_COMMAND",
)


def secret_variables(settings: Settings, kind: RunKind) -> list[str]:
    """Return the names of those that work of this kind would use if it were started from here."""
    patterns, needed = [*_PROXIES, ADDRESSES_VARIABLE], set[str]()
    if kind is RunKind.NIGHT:
        models = [model_settings(settings, role) for role in ROLES]
        endpoints = [Endpoint(model) for model in models if model.backend in PROVIDERS]
        needed |= {each.key_variable for each in endpoints if each.key or not each.is_local}
        needed |= {each.url_variable for each in endpoints if each.url_variable}
    elif settings.stories.pull_request != "off":
        patterns += _FOR_PULL_REQUESTS
    for agent in agents_at_work(settings, kind):
        patterns += profile(agent.name).login_variables
    given = (name for name, value in os.environ.items() if value)
    needed |= {name for name in given if any(fnmatchcase(name, each) for each in patterns)}
    return sorted(needed)


def agents_at_work(settings: Settings, kind: RunKind) -> list[Agent]:
    """Return the agents that work of this kind may start."""
    agents: list[Agent | None] = []
    if kind is RunKind.NIGHT:
        for name in {model_settings(settings, role).backend for role in ROLES} & {*NAMES}:
            agent = settings.agent if name == settings.agent.name else Agent()
            agents.append(agent.model_copy(update={"name": name, "sandbox": False}))
    else:
        stages: list[Stage] = ["develop", "repair"]
        stages += ["review"] if settings.stories.review else []
        stages += ["triage"] if kind is RunKind.SWEEP else []
        agents += [*map(settings.agent_for, stages), settings.agent.for_fallback()]
    return [*{(each.name, each.command, each.sandbox): each for each in agents if each}.values()]
