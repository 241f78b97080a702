import assert from "node:assert/strict";
import { test } from "node:test";
import { wasAtTheEnd } from "../src/cockpit/scrolling";

function replace(start: number, end: number, lines: number) {
  return { text: "a\n".repeat(lines), range: { start: { line: start }, end: { line: end } } };
}

test("a reader near the old end is at the end, however much was added", () => {
  assert.equal(wasAtTheEnd(97, 600, [replace(99, 99, 500)]), true);
  assert.equal(wasAtTheEnd(96, 600, [replace(99, 99, 500)]), false);
});

test("lines that were replaced do not count as added", () => {
  const changes = [replace(0, 50, 50), replace(99, 99, 10)];
  assert.equal(wasAtTheEnd(97, 110, changes), true);
  assert.equal(wasAtTheEnd(60, 110, changes), false);
});
