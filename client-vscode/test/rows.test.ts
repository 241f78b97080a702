import assert from "node:assert/strict";
import { test } from "node:test";
import manifest from "../package.json";
import {
  BLANK_ROW,
  contextValue,
  paletteContext,
  topNodes,
  waitingBadge,
} from "../src/cockpit/rows";
import type { Row } from "../src/cockpit/wire";
import { serverNamed } from "./support";

const row = (members: Partial<Row> = {}): Row => ({ ...BLANK_ROW, ...members });
const shop = { server: serverNamed("shop"), rows: [row({ label: "Runs" })] };
const idle = { server: serverNamed("stock"), rows: [] };

test("one project's rows are at the top", () => {
  const server = Object.assign(serverNamed("shop"), { label: "" });
  assert.deepEqual(topNodes([{ ...shop, server }]), [{ server, row: shop.rows[0] }]);
});

test("among several projects, each that has rows gets a heading", () => {
  const heading = row({ label: "shop", mark: "project", children: shop.rows });
  assert.deepEqual(topNodes([shop]), [{ server: shop.server, row: heading }]);
  assert.deepEqual(topNodes([idle, shop]), [{ server: shop.server, row: heading }]);
});

test("the badge counts what waits in every project, and is absent at zero", () => {
  const runs = row({ children: [row()] });
  const waiting = row({ mark: "waiting", children: [row(), row()] });
  const badge = { value: 4, tooltip: "4 waiting for you" };
  assert.deepEqual(waitingBadge([waiting, runs, waiting]), badge);
  assert.equal(waitingBadge([runs]), undefined);
});

test("the manifest shows a button for each action of a row, and charts for a run", () => {
  const buttons = (shown: Row) =>
    manifest.contributes.menus["view/item/context"]
      .filter(({ when }) => new RegExp(when.split("/")[1] ?? "").test(contextValue(shown)))
      .map(({ command }) => command);
  const actions = ["stop", "showDiff"].map((name) => ({
    title: name,
    command: `tallow.${name}`,
    argument: {},
  }));
  assert.deepEqual(buttons(row()), []);
  assert.deepEqual(buttons(row({ actions })), ["tallow.row.stop", "tallow.row.showDiff"]);
  assert.deepEqual(buttons(row({ run: "a-run" })), ["tallow.row.showSpend"]);
});

test("the palette has a command only while the view has something for it", () => {
  const shown = (context: string) =>
    manifest.contributes.menus.commandPalette
      .filter(({ when }) => when.startsWith("tallow.offered"))
      .filter(({ when }) => new RegExp(when.split("/")[1] ?? "").test(context))
      .map(({ command }) => command.replace("tallow.", ""));
  const section = (id: string, ...names: string[]) => {
    const actions = names.map((title) => ({ title, command: `tallow.${title}`, argument: {} }));
    return row({ id, children: [row({ id: "a row about nights", actions })] });
  };
  const beside = (...sections: Row[]) => shown(paletteContext(sections));
  assert.deepEqual(beside(section("schedule")), []);
  assert.deepEqual(beside(section("runs")), ["showSession", "showDiff", "showReport"]);
  assert.deepEqual(beside(section("nights")), ["undo", "showReport"]);
  assert.deepEqual(beside(section("waiting", "raiseBudget", "answer")), ["resume", "answer"]);
  const proposal = ["reviewProposal", "adopt", "discard"];
  assert.deepEqual(beside(section("waiting", ...proposal)), proposal);
  assert.equal(shown("unknown").length, 9);
});
