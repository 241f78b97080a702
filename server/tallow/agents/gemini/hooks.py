"""Gemini CLI's hooks."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallow.agents.gemini import gemini_dir
from tallow.agents.hooking import TIMEOUT_SECONDS, CommandHooks, Json, stop_or_tell
from tallow.system.json_file import JsonFile

_NAME = "tallow"


class _GeminiHooks(CommandHooks):
    # Requests that choose a model are billed before BeforeModel, so a prompt is refused earlier.
    prompt_event = "BeforeAgent"
    later_events = ("BeforeModel", "AfterAgent")
    # Without a name, it shows the whole command each time that a hook runs.
    options: Mapping[str, object] = {"name": _NAME, "timeout": TIMEOUT_SECONDS * 1000}
    allows_comments = True

    def file(self, environment: Mapping[str, str]) -> Path:
        return gemini_dir(environment) / "settings.json"

    def answer(self, call: Json, message: str, *, stop: bool) -> Json:
        return stop_or_tell(message, stop=stop and call.get("hook_event_name") != "AfterAgent")

    def reasons_to_skip(self, environment: Mapping[str, str], folder: Path) -> Iterator[str]:
        users = JsonFile(self.file(environment), allows_comments=True)
        asks_for_trust = users.get("security", "folderTrust", "enabled") is not False
        if asks_for_trust and not _is_trusted(environment, folder):
            yield f"It runs no hooks in {folder} until you trust that folder, with /permissions."
            return
        both = JsonFile(folder / ".gemini/settings.json", allows_comments=True), users
        deciding = next((each for each in both if each.has("hooksConfig", "enabled")), users)
        if deciding.get("hooksConfig", "enabled") is False:
            yield f"{deciding.path} sets hooksConfig.enabled to false."
        for each in both:
            if isinstance(off := each.get("hooksConfig", "disabled"), list) and _NAME in off:
                yield f"{each.path} lists them in hooksConfig.disabled."


HOOKS = _GeminiHooks()


def _is_trusted(environment: Mapping[str, str], folder: Path) -> bool:
    if (forced := environment.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return forced == "true"
    usual = gemini_dir(environment) / "trustedFolders.json"
    path = Path(environment.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual)
    rules = JsonFile(path, allows_comments=True).get()
    for rule in sorted(rules, key=len, reverse=True):
        covered = Path(rule).parent if rules[rule] == "TRUST_PARENT" else Path(rule)
        if folder.resolve().is_relative_to(covered.resolve()):
            return rules[rule] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False
