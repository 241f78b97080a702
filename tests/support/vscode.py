"""Drive real VS Code (code-server) in headless Chromium.

Needs `code-server` and `chromium` on PATH, or CODE_SERVER and CHROMIUM set.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from tests.support.project import wait_for

REPOSITORY = Path(__file__).parents[2]
VSIX = REPOSITORY / "dist/tallow.vsix"
WHEELHOUSE = REPOSITORY / "build/wheelhouse"
TIMEOUT_SECONDS = 120

QUIET_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    # A view that is slow to load takes the focus after the next command's palette has opened.
    "workbench.quickOpen.closeOnFocusLost": False,
    "chat.disableAIFeatures": True,
    "window.autoDetectColorScheme": True,
    "git.enabled": False,
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    # Otherwise VS Code now and then announces a port that another test has opened.
    "remote.autoForwardPorts": False,
}
SERVER_FLAGS = [
    "--bind-addr=127.0.0.1:0",
    "--auth=none",
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-getting-started-override",
    "--disable-proxy",
    "--ignore-last-opened",
]
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@contextmanager
def vscode(folder, scratch, *, settings=None, env=None, trusted=True):
    """Open a folder, a .code-workspace file or None, with the extension installed.

    Logs and last.png go to `scratch`.
    conda-forge's launcher splits its arguments at spaces, so `scratch` may hold none.
    """
    # The window is a remote one, which takes a machine's settings from a file of their own.
    for scope in (scratch / "data/User", scratch / "data/Machine"):
        scope.mkdir(parents=True)
        (scope / "settings.json").write_text(json.dumps(QUIET_SETTINGS | (settings or {})))
    with ExitStack() as stack:
        # Chromium's sockets do not fit under a path as long as pytest's own.
        sockets = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        env = {"HOME": str(scratch), "PATH": os.defpath, **(env or {}), "TMPDIR": sockets}
        url = stack.enter_context(_code_server(scratch, env, trusted))
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=_program("chromium", "CHROMIUM"), args=BROWSER_FLAGS, env=env
        )
        stack.callback(browser.close)
        context = browser.new_context(
            viewport={"width": 1280, "height": 720},
            locale="en-US",
            # Otherwise code-server compresses the whole workbench for each window.
            extra_http_headers={"Accept-Encoding": "identity"},
        )
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)
        expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
        page = context.new_page()
        stack.callback(page.screenshot, path=scratch / "last.png")
        yield _window(page, url, folder)


def _window(page, url, folder):
    query = "ew=true"
    if folder:
        kind = "folder" if folder.is_dir() else "workspace"
        query = f"{kind}={folder.resolve().as_uri().removeprefix('file://')}"
    page.goto(f"{url.partition('?')[0]}?{query}")
    page.locator(".statusbar-item").first.wait_for()
    return Editor(page)


@dataclass
class Editor:
    """One window. Assert on the locators it returns with `expect`, which waits."""

    page: Page

    @property
    def status(self):
        return self.page.locator('.statusbar-item[id="tallow.tallow.status"]')

    def another_window(self, folder):
        return _window(self.page.context.new_page(), self.page.url, folder)

    def photograph(self, folder, name):
        """In a dark theme and then a light one."""
        for scheme, theme in [("dark", "vs-dark"), ("light", "vs")]:
            self.page.emulate_media(color_scheme=scheme)
            self.page.locator(f".monaco-workbench.{theme}").wait_for()
            self.page.screenshot(path=folder / f"{name}-{scheme}.png", animations="disabled")

    def line(self, text):
        return self.page.locator(".editor-instance .view-line", has_text=text)

    def lens(self, title):
        return self.page.locator(".codelens-decoration").get_by_text(title, exact=True)

    def toast(self, text):
        return self.page.locator(".notification-toast", has_text=text)

    def problems(self):
        self.command("Problems: Focus on Problems View")
        return self.page.locator('.markers-panel .monaco-list-row[aria-level="2"]')

    def notifications(self):
        """Every notification since the window loaded, those whose toast has hidden included."""
        self.command("Notifications: Show Notifications")
        self.page.locator(".notifications-center.visible").wait_for()
        return self.page.locator(".notifications-center .notification-list-item")

    def command(self, title):
        """The palette lists what was registered when it opened, so it may have to open again."""

        def is_listed():
            self.page.keyboard.press("F1")
            with suppress(PlaywrightTimeout):
                self.page.locator(".quick-input-box input").fill(f">{title}", timeout=5000)
                self._choice(title).wait_for(timeout=5000)
                return True
            self.page.keyboard.press("Escape")
            return False

        wait_for(is_listed, TIMEOUT_SECONDS)
        self.pick(title)

    def open(self, name):
        self.page.keyboard.press("F1")
        self.page.locator(".quick-input-box input").fill(name)
        self.pick(name)
        self.page.locator(f'.monaco-editor[data-uri$="{name}"]').wait_for()

    def pick(self, label):
        self._choice(label).click()
        self.page.mouse.move(0, 0)  # Otherwise a hover opens where the row was.

    def reload(self):
        with self.page.expect_event("load"):
            self.command("Developer: Reload Window")
        self.page.locator(".statusbar-item").first.wait_for()

    def _choice(self, label):
        exact = re.compile(f"^{re.escape(label)}$")
        return self.page.locator(".quick-input-list .label-name", has_text=exact).first


@contextmanager
def _code_server(scratch, env, trusted):
    program = _program("code-server", "CODE_SERVER")
    env = env | {
        "PATH": f"{Path(program).parent}:{env['PATH']}",  # The launcher takes Node from PATH.
        "VSCODE_CLI": "1",  # Otherwise extensions get the PATH of a login shell.
        "EXTENSIONS_GALLERY": "{}",
    }
    command = [program, f"--user-data-dir={scratch}/data", f"--extensions-dir={scratch}/extensions"]
    serve = [*command, *SERVER_FLAGS, f"--session-socket={env['TMPDIR']}/ipc"]
    if trusted:
        serve.append("--disable-workspace-trust")
    log = scratch / "code-server.log"
    with log.open("wb") as output:
        options = {"env": env, "cwd": scratch, "stdout": output, "stderr": output}
        install = [*command, "--install-extension", shutil.copy(VSIX, scratch)]
        subprocess.run(install, check=True, timeout=TIMEOUT_SECONDS, **options)
        server = subprocess.Popen(serve, start_new_session=True, **options)
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (url := re.search(r"http://127\.0\.0\.1:\d+/", log.read_text())):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"code-server did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield url[0]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)  # The launcher is a script that does not exec.
        server.wait(TIMEOUT_SECONDS)


def _program(name, variable):
    if found := os.environ.get(variable) or shutil.which(name):
        return found
    raise FileNotFoundError(f"Put {name} on PATH or set {variable}.")
