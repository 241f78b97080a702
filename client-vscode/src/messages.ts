import * as vscode from "vscode";

/** Shows an error as plain text. VS Code has no way to escape `[label](command:...)` in one. */
export function showError(message: string, ...buttons: string[]): Thenable<string | undefined> {
  return vscode.window.showErrorMessage(message.trim().replaceAll("](", "] ("), ...buttons);
}
