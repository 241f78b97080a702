import assert from "node:assert/strict";
import { test } from "node:test";
import { breakLinks, escapeIcons } from "../src/plain-text";

test("every icon is escaped, and other dollars are left alone", () => {
  assert.equal(escapeIcons("$(bug) $(Sync-2~spin)"), "\\$(bug) \\$(Sync-2~spin)");
  assert.equal(escapeIcons("$5 (net), $(git log), $()"), "$5 (net), $(git log), $()");
});

test("every link is broken up", () => {
  assert.equal(breakLinks("[a](command:x) [b](y) [c]"), "[a] (command:x) [b] (y) [c]");
});
