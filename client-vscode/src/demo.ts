import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import type { Executable } from "./executable";
import { showError } from "./messages";
import { run } from "./process";
import type { Servers } from "./servers";
import { tick } from "./walkthrough";

// Opening a folder restarts the extension, so a file of this name tells it to run the demo.
const ASKED_TO_RUN = "asked-to-run";

/** Makes the demo's repository in the extension's storage, and opens it. */
export async function openDemo(
  context: vscode.ExtensionContext,
  executable: Executable,
): Promise<void> {
  const program = await executable.find(() => openDemo(context, executable));
  if (!program) {
    return;
  }
  await mkdir(demosFolder(context), { recursive: true });
  const parent = await mkdtemp(join(demosFolder(context), "demo-"));
  const root = join(parent, "kitchen-timer");
  const { succeeded, stderr } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Making the demo's repository…" },
    () => run(program, ["demo", "--prepare", root], parent),
  );
  if (!succeeded) {
    void showError(stderr);
    return;
  }
  await writeFile(join(parent, ASKED_TO_RUN), "");
  await tick("demo");
  await vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(root), {
    forceNewWindow: Boolean(vscode.workspace.workspaceFolders),
    noRecentEntry: true,
  });
}

/** Runs a demo that has just been made. Only folders in the extension's storage can start one. */
export async function runDemoIfAsked(
  context: vscode.ExtensionContext,
  servers: Servers,
): Promise<void> {
  const server = servers.all.find(({ root }) => root.fsPath.startsWith(`${demosFolder(context)}/`));
  const request = server && join(server.root.fsPath, "..", ASKED_TO_RUN);
  if (server && request && existsSync(request)) {
    await rm(request);
    await tick("demo");
    await showTheSteps(context, vscode.Uri.joinPath(server.root, "tasks.md"));
    await server.execute("tallow.run");
  }
}

/** Shows the backlog, and beside it the walkthrough's page, which opening the folder has closed. */
async function showTheSteps(context: vscode.ExtensionContext, backlog: vscode.Uri): Promise<void> {
  const steps = vscode.Uri.joinPath(context.extensionUri, "walkthrough", "demo.md");
  const { executeCommand } = vscode.commands;
  await vscode.window.showTextDocument(backlog);
  try {
    await executeCommand("markdown.showLockedPreviewToSide", steps);
  } catch {
    await vscode.window.showTextDocument(steps, { viewColumn: vscode.ViewColumn.Two });
  }
  await executeCommand("workbench.action.closeSidebar");
  const sideBySide = { orientation: 0, groups: [{ size: 0.65 }, { size: 0.35 }] };
  await executeCommand("vscode.setEditorLayout", sideBySide);
  await vscode.window.showTextDocument(backlog, { viewColumn: vscode.ViewColumn.One });
}

function demosFolder(context: vscode.ExtensionContext): string {
  return join(context.globalStorageUri.fsPath, "demos");
}
