import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { refusalIn, run } from "../src/process";
import { scratchFolder } from "./support";

test("a program gets its arguments without a shell, and no input", async (context) => {
  const args = ["-c", 'cat; printf %s "$0"', "$HOME *"];
  const outcome = await run("sh", args, scratchFolder(context));
  assert.deepEqual(outcome, { succeeded: true, stdout: "$HOME *", stderr: "" });
});

test("a program that fails keeps both its outputs", async (context) => {
  const outcome = await run("sh", ["-c", "echo out; echo err >&2; exit 3"], scratchFolder(context));
  assert.deepEqual(outcome, { succeeded: false, stdout: "out\n", stderr: "err\n" });
});

test("a program that cannot start has the reason as its error output", async (context) => {
  const folder = scratchFolder(context);
  const { succeeded, stderr } = await run(join(folder, "missing"), [], folder);
  assert.equal(succeeded, false);
  assert.match(stderr, /ENOENT/);
});

test("a refusal has buttons only if the program itself lists them", () => {
  const refusal = { text: "Try it.", commands: { Doctor: "tallow.doctor" } };
  assert.deepEqual(refusalIn(`A warning\n${JSON.stringify(refusal)}\n`), refusal);
  for (const text of ["Try “Tallow: Doctor”.", "null", ""]) {
    assert.deepEqual(refusalIn(text), { text, commands: {} });
  }
});
