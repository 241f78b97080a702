import * as vscode from "vscode";

const PAGE = "/run-report.md";

/** Shows a run's report in the Markdown preview. Returns false if the caller should open the file. */
export async function showReport(uri: string): Promise<boolean> {
  if (!uri.endsWith(PAGE)) {
    return false;
  }
  try {
    await vscode.commands.executeCommand("markdown.showPreview", vscode.Uri.parse(uri));
    // A preview that was open already would keep the old text.
    await vscode.commands.executeCommand("markdown.preview.refresh");
    return true;
  } catch {
    return false; // The built-in Markdown extension is turned off.
  }
}
