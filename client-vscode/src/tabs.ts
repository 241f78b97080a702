import * as vscode from "vscode";
import type { Server } from "./server";

/** Closes the logs, diffs and reports of a project that has left the workspace. */
export async function closeTabsOf(server: Server): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  await vscode.window.tabGroups.close(tabs.filter((tab) => isOf(tab, server)));
}

function isOf({ input }: vscode.Tab, server: Server): boolean {
  const shown = input instanceof vscode.TabInputTextDiff ? { uri: input.modified } : input;
  const { scheme = "", path = "" } = (shown as { uri?: vscode.Uri } | undefined)?.uri ?? {};
  return scheme.startsWith("tallow-") && path.startsWith(`${server.root.path}/`);
}
