"""OpenCode's hooks. It runs no commands, so a plugin does."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallow.agents.hooking import NOT_RUNNING, TIMEOUT_SECONDS, Json, PluginHooks
from tallow.system.environment import STAGE_VARIABLE

# OpenCode retries an error whose text has a figure such as 500, so the error has none.
_STOPPED = (
    "Tallow: your day's budget under [usage] is spent. To go on, raise it with `tallow budget` in "
    "a terminal. It starts again at midnight."
)

# Any exception ends the user's turn, so only a stop may throw. The input of chat.params holds the
# provider's key, and none of it but the session's id is passed on.
_PLUGIN = """\
// Written by `tallow hooks install`, which replaces any edit. Deleting this file is safe.
import { execFile } from "node:child_process";

const COMMAND = %(command)s;
const STOPPED = %(stopped)s;
const NOT_RUNNING = %(not_running)s;

export const Tallow = async ({ client, directory }) => {
  if (process.env.%(variable)s) return {};
  let hasFailed = false;

  const ask = (session_id, hook_event_name) =>
    new Promise((resolve, reject) => {
      const done = (error, printed) => (error ? reject(error) : resolve(printed));
      const child = execFile("/bin/sh", ["-c", COMMAND], { timeout: %(timeout)d }, done);
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ session_id, cwd: directory, hook_event_name }));
    })
      .then((printed) => JSON.parse(printed || "{}") ?? {})
      .catch(() => (hasFailed ? {} : ((hasFailed = true), { message: NOT_RUNNING })));

  const show = async (message) => {
    try {
      const body = { message, variant: "warning", duration: 20000 };
      if (message) await client.tui.showToast({ body });
    } catch {}
  };

  return {
    "chat.params": async ({ sessionID }) => {
      const { stop, message } = await ask(sessionID, "chat.params");
      if (stop === true) throw new Error(STOPPED);
      show(message);
    },
    event: async ({ event }) => {
      if (event?.type !== "session.idle") return;
      const { message } = await ask(event.properties?.sessionID, event.type);
      show(message);
    },
  };
};
"""


class _OpenCodeHooks(PluginHooks):
    next_step = "Restart it. Its first start with a plugin installs a package from npm."

    def folder(self, environment: Mapping[str, str]) -> Path:
        return Path(environment.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    def file(self, environment: Mapping[str, str]) -> Path:
        return self.folder(environment) / "plugins/tallow.js"

    def source(self, command: str) -> str:
        return _PLUGIN % {
            "command": json.dumps(command),
            "stopped": json.dumps(_STOPPED),
            "not_running": json.dumps(NOT_RUNNING),
            "variable": STAGE_VARIABLE,
            "timeout": TIMEOUT_SECONDS * 1000,
        }

    def answer(self, call: Json, message: str, *, stop: bool) -> Json:
        return {"stop": stop, "message": message}

    def reasons_to_skip(self, environment: Mapping[str, str], folder: Path) -> Iterator[str]:
        if environment.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            yield "OPENCODE_PURE is set, so it loads no plugins."


HOOKS = _OpenCodeHooks()
