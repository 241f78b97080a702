"""The real agent CLIs in their interactive form, each in a terminal of a private tmux server."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.agent_clis import AGENTS, agent_environment
from tests.support.project import wait_for
from tests.support.provider import FALLBACK

# The command, and what it shows once it takes a prompt.
INTERACTIVE = {
    "claude": ("claude --allowedTools Bash --permission-mode default", "❯"),
    "codex": ("codex", "Ask Codex"),
    "gemini": ("gemini -m {model} --approval-mode yolo", "Type your message"),
    "opencode": ("opencode -m {model}", "Ask anything"),
}
_BUSY = re.compile(r"esc (to )?(interrupt|cancel)|Executing Hook")
WORK = {"shell": "true", "usage": {"input": 900, "output": 100}}


def answer(text):
    return {"text": text, "usage": WORK["usage"]}


def play(provider, *turns):
    """Script the conversation, leaving requests for its title to the fallback."""
    signs = {"system": "title generator"}, {"last": "task title"}, {"last": "<session>"}
    rules = [*(sign | {"turns": []} for sign in signs), {"turns": turns}]
    provider.script = {"rules": rules, "fallback": FALLBACK | {"text": {"title": "Some work"}}}


def work_billed(provider):
    return [bill for bill in provider.bills() if bill["rule"] is not None]


def interactive_environment(agent, home, root, provider_url):
    """The environment of a user who has answered the agent's first questions, and trusts `root`."""
    env = agent_environment(agent, home, provider_url)
    env |= {"TALLOW_DATA_DIR": os.environ["TALLOW_DATA_DIR"], "TERM": "xterm-256color"}
    if agent == "claude":
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(root): {"hasTrustDialogAccepted": True}},
        }
        (home / ".claude.json").write_text(json.dumps(answers))
    elif agent == "codex":
        with Path(env["CODEX_HOME"], "config.toml").open("a") as config:
            config.write(f'\n[projects."{root}"]\ntrust_level = "trusted"\n')
    elif agent == "gemini":
        trusted = Path(env["GEMINI_CLI_HOME"], ".gemini/trustedFolders.json")
        trusted.write_text(json.dumps({str(root): "TRUST_FOLDER"}))
    else:
        # With a plugin, OpenCode first tries npm, and waits a minute unless that fails at once.
        env["npm_config_offline"] = "true"
    return env


@contextmanager
def terminal(agent, root, env, *args):
    """Yield the agent's screen, once it takes a prompt. Codex is told to trust its hooks."""
    command = [*INTERACTIVE[agent][0].format_map(AGENTS[agent]).split(), *args]
    # A socket's address does not fit under a path as long as pytest's own.
    with tempfile.TemporaryDirectory() as folder:
        screen = Terminal(f"{folder}/tmux", env)
        screen.tmux("new-session", "-d", "-x", "200", "-y", "100", "-c", str(root), "env", *command)
        pane = psutil.Process(int(screen.tmux("display-message", "-p", "#{pane_pid}")))
        try:
            if agent == "codex":
                screen.wait_for("Trust all and continue")
                screen.press("Down", "Enter")
            screen.wait_for(INTERACTIVE[agent][1])
            yield screen
        finally:
            with suppress(psutil.NoSuchProcess, subprocess.CalledProcessError):
                print(screen.tmux("capture-pane", "-p").rstrip())
                _end([pane])
            with suppress(subprocess.CalledProcessError):
                screen.tmux("kill-server")
            if agent == "codex":
                _end_codex_daemons(Path(env["CODEX_HOME"]))


class Terminal:
    def __init__(self, socket, env):
        self._socket, self._env = socket, env

    def tmux(self, *args):
        argv = ["tmux", "-u", "-f", os.devnull, "-S", self._socket, *args]
        return subprocess.check_output(argv, env=self._env, text=True)

    def shows(self, text):
        """However it is wrapped, also in a box of OpenCode's that lies over other text."""
        screen = self.tmux("capture-pane", "-p")
        boxed = re.findall(r"┃([^┃\n]*)┃[^┃\n]*$", screen, re.M)
        return "".join(text.split()) in re.sub(r"[\s┃]", "", "".join([screen, *boxed]))

    def wait_for(self, text):
        """Wait until the text is shown, and the agent has stopped working."""
        wait_for(lambda: self.shows(text))
        wait_for(lambda: not _BUSY.search(self.tmux("capture-pane", "-p")))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def ask(self, prompt, *, until):
        self.send(prompt)
        self.wait_for(until)

    def send(self, prompt):
        # Codex takes an Enter that comes soon after fast typing for part of a paste.
        self.tmux("set-buffer", prompt, ";", "paste-buffer", "-p")
        wait_for(lambda: self.shows(prompt))
        self.press("Enter")

        def is_taken():
            # Gemini CLI may take it so too, and then the prompt stays in its box, after a star.
            if is_left := f" * {prompt}" in self.tmux("capture-pane", "-p"):
                time.sleep(1)
                self.press("Enter")
            return not is_left

        wait_for(is_taken)


def _end_codex_daemons(home):
    """They outlive the terminal, and run from a copy of Codex that takes 400 MB."""
    for file in home.glob("app-server-daemon/*.pid"):
        with suppress(psutil.NoSuchProcess, ValueError):
            daemon = psutil.Process(json.loads(file.read_text())["pid"])
            if Path(daemon.exe()).is_relative_to(home):
                _end([daemon])
    shutil.rmtree(home / "packages", ignore_errors=True)


def _end(processes):
    family = [each for top in processes for each in (top, *top.children(recursive=True))]
    for each in family:
        with suppress(psutil.NoSuchProcess):
            each.kill()
