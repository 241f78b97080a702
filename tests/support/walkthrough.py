from contextlib import suppress

from playwright.sync_api import TimeoutError as PlaywrightTimeout

from tests.support.project import wait_for


def open_walkthrough(editor):
    """VS Code lists an extension's walkthrough up to five seconds after its commands."""

    def is_open():
        editor.command("Tallow: Get Started")
        with suppress(PlaywrightTimeout):
            editor.page.locator(".getting-started-step", has_text="Try it").wait_for(timeout=20_000)
            return True
        editor.command("View: Close All Editors")
        return False

    wait_for(is_open, 120)
