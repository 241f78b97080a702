"""Show Spend for a person with only their own sessions, in a narrow pane and after a reload."""

import re
import time
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tallow.lsp.cockpit import answer
from tallow.meter.windows import WEEK, Window, save_window
from tallow.store.database import Store
from tests.support.busy_project import seed_weeks
from tests.support.logs import append
from tests.support.own_logs import claude_log, claude_reply, spend
from tests.support.past import Past
from tests.support.project import TALLOW
from tests.support.vscode import vscode

# Notes where each text is drawn on a canvas, since a canvas has no elements to ask.
WATCH_LABELS = """() => {
  const draw = CanvasRenderingContext2D.prototype.fillText;
  window.labels = {};
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    if (this.canvas.closest("#stories") && this.textAlign === "right") {
      const { a, e } = this.getTransform();
      window.labels[text] = e + a * (x - this.measureText(text).width);
    }
    return draw.call(this, text, x, y);
  };
}"""


def test_from_logs_that_cannot_be_counted_to_a_narrow_pane(project, tmp_path, scratch_user):
    project.configure(usage={"max_tokens_per_day": 5_000_000})
    silent = claude_reply("silent", project.root)
    del silent["message"]["usage"]
    append(claude_log(project.root, "silent"), silent)
    env = {"TALLOW_DATA_DIR": str(scratch_user / "data"), "HOME": str(scratch_user)}
    settings = {"tallow.serverPath": TALLOW}

    with vscode(project.root, tmp_path / "vscode", settings=settings, env=env) as editor:
        page = editor.page
        charts = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        editor.command("Tallow: Show Spend")
        expect(charts.locator("#gaps")).to_contain_text("silent.jsonl")
        expect(charts.locator("#no-charts")).to_contain_text("what was spent is not known")
        editor.photograph(tmp_path, "1-uncounted")

        claude_log(project.root, "silent").unlink()
        now = time.time()
        save_window(scratch_user / "data", Window("claude", WEEK, 42, now + 99_999, now))
        for days in range(0, 28, 2):
            at = (datetime.now(UTC) - timedelta(days=days)).isoformat()
            model = "claude-haiku-4-5-20251001" if days % 6 else "claude-sonnet-4-6"
            spend(
                project.root,
                str(days),
                900_000 + days**3 * 99,
                session=str(days),
                at=at,
                model=model,
            )
        expect(charts.locator("#totals")).to_contain_text("900k")
        expect(charts.locator("#gaps li")).to_have_count(0)
        expect(charts.locator("#budgets")).to_contain_text(re.compile("900,000 of 5,000,000.*42%"))
        expect(charts.locator("section:visible h3")).to_have_text(
            ["Spend by day", "Spend by agent", "Spend by model"]
        )
        editor.photograph(tmp_path, "2-own")

        with Store() as store:
            seed_weeks(Past(store, project))
        chosen = answer("tallow/spend", project.root, {})["runs"][1]["id"]
        charts.locator("#run").select_option(chosen)
        bars = charts.locator("#stories canvas")
        expect(bars).to_have_attribute("aria-label", re.compile("Cost by step"))
        editor.reload()
        expect(page.locator(".tab.active")).to_have_text("Tallow Spend")
        expect(charts.locator("#run")).to_have_value(chosen)
        charts.locator("#run").select_option(index=0)
        expect(bars).to_have_attribute("aria-label", re.compile("Refunds"))
        editor.photograph(tmp_path, "3-runs")

        editor.command("View: Toggle Primary Side Bar Visibility")
        page.set_viewport_size({"width": 348, "height": 1900})
        body = charts.locator("body")
        expect(charts.locator("html")).to_have_js_property("clientWidth", 300)
        body.evaluate(WATCH_LABELS)
        charts.locator("#unit").select_option("usd")
        expect(bars).to_have_attribute("aria-label", re.compile(r"Refunds: \$"))
        labels = body.evaluate("() => window.labels")
        assert any(text.endswith("…") for text in labels)
        assert min(labels.values()) >= 0, labels
        expect(charts.locator("html")).to_have_js_property("scrollWidth", 300)
        editor.photograph(tmp_path, "4-narrow")
