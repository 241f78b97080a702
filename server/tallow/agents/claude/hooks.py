"""Claude Code's hooks."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from tallow.agents.claude import claude_dir
from tallow.agents.hooking import CommandHooks, Json, stop_or_tell
from tallow.system.errors import InputError
from tallow.system.json_file import JsonFile

_MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class _ClaudeHooks(CommandHooks):
    prompt_event = "UserPromptSubmit"
    # PostToolUse would miss a command that fails, and /compact spends without a prompt.
    later_events = ("PostToolBatch", "PreCompact", "Stop")
    status_line_key = "statusLine"

    def file(self, environment: Mapping[str, str]) -> Path:
        return claude_dir(environment) / "settings.json"

    def answer(self, call: Json, message: str, *, stop: bool) -> Json:
        event = call.get("hook_event_name")
        if stop and event == "PreCompact":
            return {"decision": "block", "reason": message}
        return stop_or_tell(message, stop=stop and event != "Stop")

    def reasons_to_skip(self, environment: Mapping[str, str], folder: Path) -> Iterator[str]:
        managed = [Path(each, "managed-settings.json") for each in _MANAGED_FOLDERS]
        in_project = [folder / ".claude" / f"settings{each}.json" for each in (".local", "")]
        for key, files in [
            ("disableAllHooks", [*managed, *in_project, self.file(environment)]),
            ("allowManagedHooksOnly", managed),
        ]:
            if path := _file_that_turns_on(key, files):
                yield f"{path} sets {key}."


HOOKS = _ClaudeHooks()


def _file_that_turns_on(key: str, files: list[Path]) -> Path | None:
    """Return the first file that sets the key, since that one decides, if it sets it to true."""
    for path in files:
        with suppress(InputError, OSError):
            if (value := JsonFile(path).get(key)) is not None:
                return path if value is True else None
    return None
