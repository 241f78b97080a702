import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { hasWorkForTallow, innermostProject, projectLabels } from "../src/project";
import { scratchFolder } from "./support";

const LAYOUTS: [files: string[], hasWork: boolean][] = [
  [[".git/HEAD", "tallow.toml"], true],
  [[".git/HEAD", "TASKS.md"], true],
  [[".git/HEAD", "docs/backlog.md"], true],
  [[".git/HEAD", "_bmad/config.yaml"], true],
  [[".git/tallow-project-id"], true],
  [[".git", "prd.json"], true],
  [[".git/HEAD", ".kiro/specs/oven/tasks.md"], true],
  [[".git/HEAD", "Backlog/config.yml"], true],
  [[".git/HEAD", ".kiro/settings/mcp.json", "backlog/notes.txt"], false],
  [[".git/HEAD", "README.md", "docs"], false],
  [[".git/HEAD", "src/tasks.md"], false],
  [["tallow.toml", "tasks.md"], false],
];

for (const [files, hasWork] of LAYOUTS) {
  test(`a folder with ${files.join(" and ")} has ${hasWork ? "" : "no "}work`, (context) => {
    const root = scratchFolder(context);
    for (const file of files) {
      mkdirSync(dirname(join(root, file)), { recursive: true });
      writeFileSync(join(root, file), "");
    }
    assert.equal(hasWorkForTallow(root), hasWork);
  });
}

test("a folder that is gone has no work", (context) => {
  assert.equal(hasWorkForTallow(join(scratchFolder(context), "gone")), false);
});

test("a file belongs to the innermost project, and not to one with a similar name", () => {
  const projects = ["/shop", "/shop/till"].map((path) => ({ root: { path } }));
  const owner = (path: string) => innermostProject(projects, path)?.root.path;
  assert.equal(owner("/shop"), "/shop");
  assert.equal(owner("/shop/till/tasks.md"), "/shop/till");
  assert.equal(owner("/shop/tills/tasks.md"), "/shop");
  assert.equal(owner("/shopping/tasks.md"), undefined);
});

test("projects are named when there are several, and namesakes by their parents too", () => {
  const labels = (...paths: string[]) =>
    projectLabels(paths.map((path) => ({ path, name: path.split("/").at(-1) ?? "" })));
  assert.deepEqual(labels("/a/app"), [""]);
  assert.deepEqual(labels("/a/app", "/b/app", "/b/docs"), ["app in a", "app in b", "docs"]);
});
