import assert from "node:assert/strict";
import { test } from "node:test";
import { statusLine } from "../src/status-line";
import { ServerRig, serverNamed } from "./support";

const calm = serverNamed("shop", "Tallow");
const over = serverNamed("stock", "Tallow: T001", "warning");
const silent = serverNamed("docs");

test("nothing is shown until a server has a status", () => {
  assert.equal(statusLine([silent, new ServerRig().server], silent), undefined);
});

test("a project is named unless it is alone in the workspace", () => {
  const alone = Object.assign(serverNamed("shop", "Tallow"), { label: "" });
  assert.equal(statusLine([alone], alone)?.text, "$(flame) Tallow");
  assert.deepEqual(statusLine([silent, calm], silent), {
    server: calm,
    text: "$(flame) Tallow (shop)",
    tooltip: "About shop",
    colour: undefined,
  });
});

test("the active project comes first, then one with a warning, then the first", () => {
  assert.equal(statusLine([over, calm], calm)?.text, "$(flame) Tallow (shop)");
  assert.equal(statusLine([calm, over], undefined)?.text, "$(warning) Tallow: T001 (stock)");
  assert.equal(statusLine([calm, serverNamed("till", "Tallow")], undefined)?.server, calm);
});

test("a warning and an error have their colours", () => {
  const down = serverNamed("till", "Tallow", "error");
  assert.equal(statusLine([over], over)?.colour, "statusBarItem.warningBackground");
  assert.equal(statusLine([down], down)?.colour, "statusBarItem.errorBackground");
});

test("neither a story nor a folder can draw an icon", () => {
  const odd = serverNamed("$(zap)", "$(bug)");
  assert.equal(statusLine([odd, calm], odd)?.text, "$(flame) \\$(bug) (\\$(zap))");
});
