import assert from "node:assert/strict";
import { test } from "node:test";
import { request, Throttle } from "../src/cockpit/request";
import { ServerRig } from "./support";

test("a request gives the answer, or the problem in its place", async () => {
  const rig = new ServerRig();
  const ask = () => request(rig.server, "tallow/spend");
  assert.deepEqual(await ask(), { method: "tallow/spend" });
  rig.failing = "request";
  const problem = "Tallow's server could not answer. Error: cannot request";
  assert.deepEqual(await ask(), { problem });
  rig.clients[0]?.crash();
  assert.deepEqual(await ask(), { problem: "Tallow's server is not running." });
});

test("a throttle runs at once, and once more after its pause for a burst", async (context) => {
  // The types are those of the oldest VS Code's Node, which took a list.
  context.mock.timers.enable({ apis: ["setTimeout"] } as never);
  const task = context.mock.fn(async () => {});
  const runsAfter = async (milliseconds: number) => {
    context.mock.timers.tick(milliseconds);
    await new Promise(setImmediate);
    return task.mock.callCount();
  };
  const throttle = new Throttle(task, () => 700);
  for (let count = 0; count < 5; count++) {
    void throttle.trigger();
  }
  assert.equal(await runsAfter(0), 1);
  assert.equal(await runsAfter(699), 1);
  assert.equal(await runsAfter(1), 2);
  assert.equal(await runsAfter(10_000), 2);
});

test("a throttle still works after its task has failed", async (context) => {
  const task = context.mock.fn(() => Promise.reject(new Error("broken")));
  const throttle = new Throttle(task, () => 0);
  await assert.rejects(throttle.trigger(), /broken/);
  await assert.rejects(throttle.trigger(), /broken/);
  assert.equal(task.mock.callCount(), 2);
});
