import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/**
 * A project with one of these gets its server at once. Others get it at the first command.
 * tests/backlog/test_registry.py holds this list to the server's formats.
 */
const MARKERS = [
  "tallow.toml",
  "tasks.md",
  "backlog.md",
  "prd.json",
  "stories.yaml",
  "sprint-status.yaml",
  "_bmad",
  "_bmad-output",
  ".specify",
  ".kiro/specs",
  "openspec/changes",
  ".ralph",
  "@fix_plan.md",
  ".taskmaster",
  ".beads",
  "backlog/config.yml",
  "backlog/config.yaml",
  "backlog.config.yml",
  ".backlog",
];
export const MARKERS_GLOB = `**/{${MARKERS.join(",")}}`;

/** Returns whether a git project has settings, a backlog or earlier runs. */
export function hasWorkForTallow(root: string): boolean {
  const hasMarker = (folder: string) => MARKERS.some((marker) => has(folder, marker.split("/")));
  return (
    existsSync(join(root, ".git")) &&
    (hasMarker(root) ||
      hasMarker(join(root, "docs")) ||
      existsSync(join(root, ".git", "tallow-project-id")))
  );
}

/** Returns the innermost of the projects that contain a path. */
export function innermostProject<Project extends { root: { path: string } }>(
  projects: Project[],
  path: string,
): Project | undefined {
  return projects
    .filter(({ root }) => `${path}/`.startsWith(`${root.path}/`))
    .sort((a, b) => b.root.path.length - a.root.path.length)[0];
}

/** Returns what tells projects apart: nothing for one alone, and its parent too for a namesake. */
export function projectLabels(projects: { name: string; path: string }[]): string[] {
  return projects.map(({ name, path }) => {
    const isShared = projects.filter((each) => each.name === name).length > 1;
    return projects.length < 2 ? "" : isShared ? `${name} in ${basename(dirname(path))}` : name;
  });
}

/** Returns whether a folder has a path, in any letter case. */
function has(folder: string, [first, ...rest]: string[]): boolean {
  return namesIn(folder).some(
    (name) => name.toLowerCase() === first && (!rest.length || has(join(folder, name), rest)),
  );
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
