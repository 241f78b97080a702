"""Codex's hooks. No answer of a hook ends a turn, so the turn is interrupted through its daemon."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallow.agents.codex import codex_dir
from tallow.agents.codex.daemon import interrupt
from tallow.agents.hooking import MODULE, CommandHooks, Json, stop_or_tell
from tallow.system.files import BOM, read_text
from tallow.system.json_file import MAX_BYTES, JsonFile

_CANNOT_END = "Tallow cannot end this turn, so press Esc."
_TO_THE_MODEL = "The user's budget is spent. Call no more tools, and end your turn now."


class _CodexHooks(CommandHooks):
    prompt_event = "UserPromptSubmit"
    # An interrupt kills the hook that sent it, so PreToolUse is what shows the reason.
    later_events = ("PreToolUse", "PostToolUse", "Stop")

    def file(self, environment: Mapping[str, str]) -> Path:
        return codex_dir(environment) / "hooks.json"

    def answer(self, call: Json, message: str, *, stop: bool) -> Json | None:
        event = call.get("hook_event_name")
        if not stop or event != "PostToolUse":
            return stop_or_tell(message, stop=stop and event == self.prompt_event)
        thread = call.get("agent_id") or call["session_id"]
        if interrupt(codex_dir(os.environ), thread, call.get("turn_id", "")):
            return None
        return {
            "systemMessage": f"{message} {_CANNOT_END}",
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": _TO_THE_MODEL},
        }

    def reasons_to_skip(self, environment: Mapping[str, str], folder: Path) -> Iterator[str]:
        path = codex_dir(environment) / "config.toml"
        text = read_text(path, max_bytes=MAX_BYTES) if path.exists() else ""
        try:
            config = tomllib.loads(text.removeprefix(BOM))
            is_off = config.get("features", {}).get("hooks") is False
            states = [*_states(config, JsonFile(self.file(environment)))]
        except (tomllib.TOMLDecodeError, AttributeError) as error:
            yield f"{path} cannot be read: {error}"
            return
        if is_off:
            yield f"{path} sets features.hooks to false."
        if not all(is_trusted for is_trusted, _ in states):
            yield "It skips them until you trust them. Start `codex`, which asks, or use /hooks."
        if not all(is_enabled for _, is_enabled in states):
            yield "Some are turned off. Turn them on under /hooks."


HOOKS = _CodexHooks()


def _states(config: Json, hooks: JsonFile) -> Iterator[tuple[bool, bool]]:
    """Yield whether each of our hooks is trusted, and enabled. Codex knows one by its position."""
    saved = config.get("hooks", {}).get("state", {})
    files = hooks.path, hooks.path.parent.resolve() / hooks.path.name, hooks.path.resolve()
    for event in (HOOKS.prompt_event, *HOOKS.later_events):
        name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        for outer, group in enumerate(hooks.get("hooks", event) or []):
            for inner, hook in enumerate(group.get("hooks", [])):
                if MODULE in str(hook.get("command")):
                    keys = (f"{file}:{name}:{outer}:{inner}" for file in files)
                    state: Json = next((saved[key] for key in keys if key in saved), {})
                    yield state.get("trusted_hash") == _hash(name, hook), state.get("enabled", True)


def _hash(event: str, hook: Json) -> str:
    identity = {"event_name": event, "hooks": [{"async": False, **hook}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
