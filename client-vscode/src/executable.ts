import { homedir } from "node:os";
import * as vscode from "vscode";
import which from "which";

/** The `tallow` executable. When there is none, the user is told how to provide it. */
export async function findExecutable(): Promise<string | undefined> {
  const setting = vscode.workspace.getConfiguration("tallow").get("serverPath", "").trim();
  const wanted = setting.replace(/^~(?=[/\\])/, homedir) || "tallow";
  const found = await which(wanted, { nothrow: true });
  if (!found) {
    void explainMissing(setting);
  }
  return found ?? undefined;
}

async function explainMissing(setting: string): Promise<void> {
  const message = setting
    ? `tallow.serverPath is "${setting}", which is not an executable file.`
    : 'The "tallow" command is not on PATH. Install it with "pip install ." in a clone of Tallow, ' +
      "or set tallow.serverPath to where it is.";
  if (await vscode.window.showErrorMessage(message, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "tallow.serverPath");
  }
}
