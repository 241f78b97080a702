import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";

/** Names that make a project worth a server unasked. The server knows of more kinds of backlog. */
const SIGNS = [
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
export const SIGNS_GLOB = `**/{${SIGNS.join(",")}}`;

/** The git work tree around a folder, or else the folder. It is found without running anything. */
export function projectRoot(folder: vscode.Uri): { root: vscode.Uri; realPath: string } {
  const root = workTreeAround(folder) ?? folder;
  return { root, realPath: existsSync(root.fsPath) ? realpathSync(root.fsPath) : root.fsPath };
}

/** Whether a git project has settings, a backlog or earlier runs. */
export function hasWorkForTallow(root: string): boolean {
  const names = [...namesIn(root), ...namesIn(join(root, "docs"))];
  return (
    names.includes(".git") &&
    (names.some((name) => SIGNS.includes(name.toLowerCase())) ||
      existsSync(join(root, ".git", "tallow-project-id")))
  );
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function workTreeAround(folder: vscode.Uri): vscode.Uri | undefined {
  if (existsSync(join(folder.fsPath, ".git"))) {
    return folder;
  }
  const parent = vscode.Uri.joinPath(folder, "..");
  return parent.path === folder.path ? undefined : workTreeAround(parent);
}
