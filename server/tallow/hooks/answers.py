"""Put a verdict in an agent's own protocol."""

import json

from tallow.agents import profile
from tallow.agents.hooking import Json, hooks_of
from tallow.hooks.install import were_removed
from tallow.hooks.verdict import Verdict


def answer(agent: str, call: Json, verdict: Verdict) -> str:
    """Return what the hook prints."""
    if were_removed(profile(agent)):
        return ""
    reply = hooks_of(agent).answer(call, verdict.message, stop=verdict.stop)
    return "" if reply is None else json.dumps(reply)
