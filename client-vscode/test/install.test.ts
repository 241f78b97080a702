import assert from "node:assert/strict";
import { test } from "node:test";
import { choosePython, failureReason } from "../src/install/environment";

const old = { path: "/old", version: "3.9", isRecent: false, hasVenv: true };
const bare = { path: "/bare", version: "3.12", isRecent: true, hasVenv: false };
const whole = { path: "/whole", version: "3.11", isRecent: true, hasVenv: true };

test("the first recent Python with venv is chosen", () => {
  assert.equal(choosePython([old, bare, whole]), whole);
});

test("without a usable Python, the advice fits what was found", () => {
  assert.throws(() => choosePython([]), /3\.11 or later, and none is on PATH/);
  assert.throws(() => choosePython([old]), /only 3\.9 is on PATH/);
  assert.throws(() => choosePython([old, bare]), /python3\.12-venv/);
});

const FAILURES: [output: string, reason: string][] = [
  [
    "ERROR: No version fits.\nERROR: No matching distribution.\nA hint\n",
    "No matching distribution",
  ],
  ["  × No solution found:\n  ╰─▶ Because of a library\n", "No solution found"],
  ["Traceback\nOSError: the disk is full\n", "OSError: the disk is full"],
  ["", ""],
];

for (const [output, reason] of FAILURES) {
  test(`an installer's output is cut down to "${reason}"`, () => {
    assert.equal(failureReason(output), reason);
  });
}
