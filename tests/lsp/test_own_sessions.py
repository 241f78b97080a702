import asyncio
from datetime import UTC, datetime, timedelta

from tallow.store.database import Store
from tests.support.logs import append
from tests.support.lsp_client import lsp_session
from tests.support.own_logs import spend, users_config
from tests.support.receiver import CommandReceiver


async def test_a_long_history_is_counted_and_then_followed(project):
    append(spend(project.root, "a", 600), {"type": "user", "text": "x" * 2_000_000})
    async with lsp_session(project.root) as editor:
        await editor.until(lambda: "your claude 600" in editor.status.text)
        spend(project.root, "b", 100)
        await editor.until(lambda: "your claude 700" in editor.status.text)


async def test_a_session_shows_live_and_warns_once_in_one_window(project):
    project.configure(limits={"max_tokens_per_session": 1000})
    earlier = (datetime.now(UTC) - timedelta(minutes=1)).isoformat()
    spend(project.root, "old", 5000, session="old", at=earlier)
    async with lsp_session(project.root) as one, lsp_session(project.root) as two:
        for number, shown in enumerate(["600", "1,200", "1,800"]):
            spend(project.root, str(number), 600)
            for editor in (one, two):
                await editor.until(lambda e=editor, s=shown: f"{s} of 1,000" in e.status.tooltip)
    [warning] = one.messages + two.messages
    assert "your claude session mine: 1,200 of 1,000" in warning.text
    assert not (project.root / ".git/tallow-project-id").exists()


async def test_the_cap_can_be_silenced_and_watching_turned_off(project):
    project.configure(limits={"max_tokens_per_session": 10, "session_budget_mode": "off"})
    async with lsp_session(project.root) as editor:
        spend(project.root, "a", 600)
        await editor.until(lambda: editor.status.text == "Tallow: your claude 600 weighted")
        project.configure(usage={"watch": False})
        await editor.until(lambda: editor.status.text == "Tallow")
        spend(project.root, "b", 600)
        await asyncio.sleep(1)  # A watcher would look three times.
    with Store() as store:
        assert store.value("SELECT count(*) FROM ledger") == 1
    assert editor.messages == []


async def test_a_projects_day_budget_warns_once_and_is_raised_for_today_or_for_good(project):
    project.configure(usage={"max_tokens_per_day": 1000})
    settings, kind = project.root / "tallow.toml", "day-budget-exceeded"
    async with lsp_session(project.root) as editor:
        spend(project.root, "a", 600)
        await editor.until(lambda: "today 600 / 1k" in editor.status.text)
        assert editor.status.severity == "info"
        spend(project.root, "b", 600, session="second")
        await editor.until(lambda: editor.messages and editor.diagnostics(settings, kind))
        assert editor.status.severity == "warning"
        line = editor.diagnostics(settings, kind)[0].range.start.line
        assert project.read("tallow.toml").split("\n")[line] == "max_tokens_per_day = 1000"
        editor.messages[0].click("Raise to 2.4k for today")
        await editor.until(lambda: "today 1.2k / 2.4k" in editor.status.text)
        assert not editor.diagnostics(settings, kind)
        assert "max_tokens_per_day = 1000" in project.read("tallow.toml")

        spend(project.root, "c", 1300)
        await editor.until(lambda: editor.messages[1:] and editor.diagnostics(settings, kind))
        editor.open(settings)
        _, for_good = await editor.quick_fixes(settings, line)
        await editor.execute(for_good.command.command, *for_good.command.arguments)
        await editor.until(lambda: "today 2.5k / 5k" in editor.status.text)
        assert "max_tokens_per_day = 5000" in project.read("tallow.toml")
    first, second = editor.messages
    assert "1,200 of 1,000" in first.text
    assert "2,500 of 2,400" in second.text


async def test_the_users_day_budget_counts_other_folders_and_is_sent_once(project, tmp_path):
    receiver = CommandReceiver(tmp_path / "heard")
    path = users_config(f"[usage]\nmax_usd_per_day = 1\n[notify]\ncommand = {receiver.command!r}\n")
    async with lsp_session(project.root) as one, lsp_session(project.root) as two:
        for number in range(3):
            spend(tmp_path / "no repository", str(number), 150_000)
        for editor in (one, two):
            await editor.until(lambda e=editor: "today $1.35 / $1" in e.status.text)
        await one.until(lambda: receiver.heard() and one.messages + two.messages)
        assert one.diagnostics(path, "day-budget-exceeded")
        (one.messages + two.messages)[0].click("Raise to")
        await two.until(lambda: two.status.severity == "info")
    assert len(one.messages + two.messages) == 1
    assert receiver.kinds() == ["day-budget-exceeded"]


async def test_a_mistake_in_the_projects_settings_leaves_the_users_budget_watched(project):
    users_config("[usage]\nmax_tokens_per_day = 500\n")
    project.write("tallow.toml", "[limits")
    async with lsp_session(project.root) as editor:
        spend(project.root, "a", 600)
        await editor.until(lambda: any("600 of 500" in each.text for each in editor.messages))


async def test_a_window_leaves_the_warning_of_a_cap_that_it_does_not_have(project):
    project.configure(limits={"max_tokens_per_day": 500})
    spend(project.root, "a", 600)
    project.tallow("budget")
    project.configure(limits={"max_tokens_per_day": 0})
    async with lsp_session(project.root) as editor:
        await editor.until(lambda: "your claude 600" in editor.status.text)
    project.configure(limits={"max_tokens_per_day": 500})
    async with lsp_session(project.root) as editor:
        await editor.until(lambda: any("600 of 500" in each.text for each in editor.messages))


async def test_a_day_cap_of_runs_warns_when_own_sessions_pass_it(project):
    project.configure(limits={"max_tokens_per_day": 500})
    async with lsp_session(project.root) as editor:
        spend(project.root, "a", 400)
        await editor.until(lambda: editor.status.text == "Tallow: your claude 400 / 4M weighted")
        spend(project.root, "b", 400)
        await editor.until(lambda: editor.messages)
        editor.messages[0].click("Raise the cap to 1.6k in tallow.toml")
        await editor.until(lambda: "max_tokens_per_day = 1600" in project.read("tallow.toml"))
    assert "together have spent 800 of 500" in editor.messages[0].text


async def test_a_typo_leaves_the_last_valid_caps_watching_and_the_status_says_so(project):
    project.configure(limits={"max_tokens_per_session": 1000}, usage={"max_tokens_per_day": 2000})
    valid = project.read("tallow.toml")
    async with lsp_session(project.root) as editor:
        project.write("tallow.toml", f"{valid}\n[limits")
        await editor.until(lambda: "mistake in settings" in editor.status.text)
        assert editor.status.severity == "warning"
        assert "watched under the last valid settings" in editor.status.tooltip
        spend(project.root, "a", 5000)
        await editor.until(lambda: editor.said("5,000 of 1,000") and editor.said("5,000 of 2,000"))
        assert "your claude 5k / 1k" in editor.status.text
        project.write("tallow.toml", valid)
        await editor.until(lambda: "mistake" not in editor.status.text)
    assert len(editor.messages) == 2


async def test_a_window_that_opens_on_a_typo_watches_too(project):
    project.write("tallow.toml", "[limits]\nmax_tokens_per_session = 1000\n[storeis]\n")
    async with lsp_session(project.root) as editor:
        spend(project.root, "a", 600)
        await editor.until(lambda: "in settings · your claude 600 / 1k" in editor.status.text)


async def test_the_session_over_its_cap_is_the_one_shown_and_its_warning_raises_the_cap(project):
    project.configure(limits={"max_tokens_per_session": 1000})
    async with lsp_session(project.root) as editor:
        spend(project.root, "a", 1500, session="earlier")
        [warning] = await editor.until(lambda: editor.messages)
        spend(project.root, "b", 100, session="later")
        await editor.until(lambda: "(+1)" in editor.status.text)
        assert editor.status.text == "Tallow: your claude 1.5k / 1k weighted (+1)"
        over, within = editor.status.tooltip.splitlines()[-2:]
        assert over.startswith("1,500 of 1,000")
        assert over.endswith("session earlier")
        assert within.startswith("100 of 1,000")
        warning.click("Raise cap to 3k")
        await editor.until(lambda: editor.status.text.startswith("Tallow: your claude 100 / 3k"))
        assert editor.status.severity == "info"
