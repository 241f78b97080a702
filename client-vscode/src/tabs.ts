import * as vscode from "vscode";
import type { Server } from "./server";

/** Closes the logs, diffs and reports of a project that has left the workspace. */
export async function closeTabsOf(server: Server): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  await vscode.window.tabGroups.close(tabs.filter((tab) => isOf(tab, server)));
}

function isOf({ input, label }: vscode.Tab, server: Server): boolean {
  if (input instanceof vscode.TabInputWebview) {
    // A Markdown preview does not say which document it shows, except in its label.
    return Boolean(server.label) && label.endsWith(`${server.titled("")}.md`);
  }
  const shown = input instanceof vscode.TabInputTextDiff ? { uri: input.modified } : input;
  const { scheme = "", path = "" } = (shown as { uri?: vscode.Uri } | undefined)?.uri ?? {};
  return scheme.startsWith("tallow-") && path.startsWith(`${server.root.path}/`);
}
