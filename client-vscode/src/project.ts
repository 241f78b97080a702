import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** A project with one of these gets its server at once. Others get it at the first command. */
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
];
export const MARKERS_GLOB = `**/{${MARKERS.join(",")}}`;

/** Returns whether a git project has settings, a backlog or earlier runs. */
export function hasWorkForTallow(root: string): boolean {
  const names = [...namesIn(root), ...namesIn(join(root, "docs"))];
  return (
    names.includes(".git") &&
    (names.some((name) => MARKERS.includes(name.toLowerCase())) ||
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

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
