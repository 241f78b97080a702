"""A dollar cap, as an editor sees it."""

import pytest

from tests.support.dollars import at_a_dollar_a_request
from tests.support.lsp_client import lsp_session

REACHED = "run paused: max_usd_per_run is reached: $3.00 of $2.50 at list prices."


@pytest.fixture
def settings(project):
    at_a_dollar_a_request(project, max_usd_per_run=2.5)
    return project.root / "tallow.toml"


async def test_the_notification_s_button_raises_the_cap_and_resumes(project, settings):
    before = settings.read_text()
    async with lsp_session(project.root) as editor:
        await editor.execute("tallow.run")
        [notice] = await editor.until(lambda: editor.said(REACHED))
        await editor.until(lambda: editor.status.text.endswith("run $3.00 / $2.50"))
        assert notice.buttons == ["Resume with a cap of $6"]
        notice.click("Resume")
        await editor.until(
            lambda: editor.status.text == "Tallow finished: 4k weighted · $4.00 / $6"
        )
        await editor.until(lambda: not editor.diagnostics(settings))
    assert settings.read_text() == before


async def test_the_quick_fix_on_the_setting_s_line_raises_it_above_the_spend(project, settings):
    project.tallow("run", expect=3)
    line = settings.read_text().splitlines().index("max_usd_per_run = 2.5")
    async with lsp_session(project.root) as editor:
        editor.open(settings)
        [diagnostic] = await editor.until(lambda: editor.diagnostics(settings, "run-paused"))
        assert (diagnostic.range.start.line, diagnostic.message) == (line, REACHED)

        await editor.execute("tallow.raiseBudget", {"limit": "max_usd_per_run", "tokens": 900_000})
        await editor.until(lambda: editor.said("without `tokens`"))
        await editor.execute("tallow.resume", {"budget": 0})
        await editor.until(lambda: editor.said("It counts dollars"))

        _, fix = await editor.quick_fixes(settings, line)
        assert fix.title == "Raise the cap to $6 in tallow.toml (max_usd_per_run)"
        await editor.execute(fix.command.command, *fix.command.arguments)
        await editor.until(lambda: not editor.diagnostics(settings))
        assert "max_usd_per_run = 6\n" in settings.read_text()
        await editor.execute("tallow.resume", {"amount": "$7"})
        await editor.until(lambda: editor.status.text.endswith("$4.00 / $7"))
