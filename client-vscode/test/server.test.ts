import assert from "node:assert/strict";
import { test } from "node:test";
import { ServerRig } from "./support";

const NOT_RUNNING = "Tallow: server not running";

test("starts that overlap make one process", async () => {
  const { server, steps } = new ServerRig();
  await Promise.all([server.start(), server.start(), server.start()]);
  assert.deepEqual(steps, ["start #1"]);
});

test("restarts that overlap take turns, and report no outage", async () => {
  const { server, steps, reported } = new ServerRig();
  await Promise.all([server.start(), server.restart(), server.restart()]);
  assert.deepEqual(steps, ["start #1", "stop #1", "start #2", "stop #2", "start #3"]);
  assert.deepEqual(reported, []);
});

test("the first request starts the server", async () => {
  const { server, steps } = new ServerRig();
  assert.equal(server.isWanted, false);
  assert.deepEqual(await server.request("tallow/menu"), { method: "tallow/menu" });
  assert.deepEqual(steps, ["start #1", "request #1 tallow/menu {}"]);
  assert.equal(server.isWanted, true);
});

test("a request during a restart waits for the new process", async () => {
  const { server, steps } = new ServerRig();
  await server.start();
  await Promise.all([server.restart(), server.request("tallow/menu")]);
  assert.equal(steps.at(-1), "request #2 tallow/menu {}");
});

test("after a crash a request starts nothing, and a command starts the server again", async () => {
  const { server, clients, steps, reported } = new ServerRig();
  await server.start();
  clients[0]?.crash();
  assert.deepEqual(reported, [NOT_RUNNING]);
  assert.equal(await server.request("tallow/menu"), undefined);
  assert.equal(clients.length, 1);

  await server.execute("tallow.run", [1]);
  const sent = 'workspace/executeCommand {"command":"tallow.run","arguments":[1]}';
  assert.deepEqual(steps.slice(-2), ["start #2", `request #2 ${sent}`]);
});

test("without an executable the status is an error, and no command is sent", async () => {
  const rig = new ServerRig();
  rig.executable = undefined;
  await rig.server.execute("tallow.run");
  assert.deepEqual([rig.steps, rig.reported], [[], [NOT_RUNNING]]);
  assert.equal(rig.server.status?.severity, "error");
});

for (const failing of ["start", "stop"] as const) {
  test(`a ${failing} that fails is logged, and does not hold up the next start`, async () => {
    const rig = new ServerRig();
    rig.failing = failing;
    await rig.server.start();
    rig.failing = failing === "stop" ? failing : undefined;
    await rig.server.restart();
    assert.deepEqual(rig.logged, [`Error: cannot ${failing}`]);
    assert.equal(rig.steps.at(-1), "start #2");
  });
}

test("a disposed server stops, drops a queued restart and reports nothing more", async () => {
  const { server, steps, reported } = new ServerRig();
  await server.start();
  server.reportChanged();
  await Promise.all([server.restart(), server.dispose()]);
  server.reportChanged();
  assert.deepEqual(steps, ["start #1", "stop #1"]);
  assert.deepEqual(reported, ["changed"]);
});
