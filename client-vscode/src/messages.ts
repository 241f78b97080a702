import * as vscode from "vscode";
import { breakLinks } from "./plain-text";

/** Shows an error as plain text. */
export function showError(message: string, ...buttons: string[]): Thenable<string | undefined> {
  return vscode.window.showErrorMessage(breakLinks(message.trim()), ...buttons);
}
