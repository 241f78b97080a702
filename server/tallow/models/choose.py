"""Choose a night's models from the settings."""

from pathlib import Path

from tallow.agents import NAMES, profile
from tallow.budget.windows import Login
from tallow.config import night
from tallow.config.agents import Agent
from tallow.config.models import Settings
from tallow.models import endpoint
from tallow.models.agent_cli import AgentModel
from tallow.models.contract import Model, Role
from tallow.models.handoff import Handoff
from tallow.models.mock import Mock
from tallow.sessions.run import why_unavailable

ROLES: tuple[Role, ...] = ("target", "optimizer")

TABLES: dict[Role, str] = {"target": "[night.model]", "optimizer": "[night.optimizer]"}
SHARED_ACROSS_BACKENDS = {"max_output_tokens", "timeout_s"}


def open_model(
    settings: Settings,
    role: Role,
    *,
    root: Path,
    run_folder: Path,
    held_locks: tuple[int, ...],
    needs_windows: bool = False,
) -> Model:
    """Return the role's model, which `why_unusable` should have checked first.

    The HTTP client is slow to import, so it is loaded only for a model that needs it.
    """
    model = model_settings(settings, role)
    match model.backend:
        case backend if backend in endpoint.PROVIDERS:
            from tallow.models.api import open_api

            return open_api(model)
        case "handoff":
            return Handoff(run_folder, model.name or "")
        case "mock":
            return Mock()
    agent = _agent(settings, model)
    return AgentModel(agent, root, run_folder, model.timeout_s, held_locks, needs_windows)


def night_logins(settings: Settings) -> dict[Role, Login]:
    """Return the login of each role whose model is an agent."""
    backends = {role: str(model_settings(settings, role).backend) for role in ROLES}
    return {role: Login(name) for role, name in backends.items() if name in NAMES}


def model_settings(settings: Settings, role: Role) -> night.Model:
    """Return the role's settings, with its backend and all that it inherits filled in."""
    target = settings.night.model
    if target.backend is None:
        name = target.name or settings.agent.model
        target = target.model_copy(update={"backend": settings.agent.name, "name": name})
    if role == "target":
        return target
    own = settings.night.optimizer.model_dump(exclude_unset=True, exclude_none=True)
    same_backend = own.get("backend", target.backend) == target.backend
    inherited = target.model_dump(include=None if same_backend else SHARED_ACROSS_BACKENDS)
    return night.Model(**inherited | own)


def why_unusable(settings: Settings, role: Role, root: Path) -> str | None:
    """Return what a person has to set or install first, or None. No model is called."""
    model = model_settings(settings, role)
    if model.backend in endpoint.PROVIDERS:
        return endpoint.why_unusable(model, TABLES[role])
    if model.backend in ("handoff", "mock"):
        return None
    agent = _agent(settings, model)
    if profile(agent.name).is_users_program and agent.name != settings.agent.name:
        return (
            f'backend = "command" under {TABLES[role]} runs the program under [agent]. '
            'Set name = "command" and `command` there in tallow.toml.'
        )
    return why_unavailable(agent, root)


def bounds_output(settings: Settings, role: Role) -> bool:
    """Return whether a call's cost has a known upper limit."""
    return model_settings(settings, role).backend in (*endpoint.PROVIDERS, "mock")


def _agent(settings: Settings, model: night.Model) -> Agent:
    """Return the agent settings for one question. It gets no tools, so it needs no sandbox."""
    agent = settings.agent if model.backend == settings.agent.name else Agent()
    return agent.model_copy(update={"name": model.backend, "model": model.name, "sandbox": False})
