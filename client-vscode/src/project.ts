import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";

/** The git work tree around a folder, or else the folder. It is found without running anything. */
export function projectRoot(folder: vscode.Uri): { root: vscode.Uri; realPath: string } {
  const root = workTreeAround(folder) ?? folder;
  return { root, realPath: existsSync(root.fsPath) ? realpathSync(root.fsPath) : root.fsPath };
}

export function hasWorkForTallow(root: string): boolean {
  return existsSync(join(root, ".git"));
}

function workTreeAround(folder: vscode.Uri): vscode.Uri | undefined {
  if (existsSync(join(folder.fsPath, ".git"))) {
    return folder;
  }
  const parent = vscode.Uri.joinPath(folder, "..");
  return parent.path === folder.path ? undefined : workTreeAround(parent);
}
