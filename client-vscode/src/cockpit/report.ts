import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import type { Server } from "../server";

const SCHEME = "tallow-report";
const PAGES = ["run-report", "trial-tasks"];

/** Shows reports under names that say whose they are, which those of their files do not. */
export class Reports implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(
    SCHEME,
    this,
  );

  /** Shows a report. Returns false if the caller should open the file itself. */
  async show(address: string, server: Server): Promise<boolean> {
    const file = vscode.Uri.parse(address);
    const name = /\/(run-report|trial-tasks|report)\.md$/.exec(file.path)?.[1];
    if (!name || (!PAGES.includes(name) && !server.label)) {
      return false;
    }
    const named = vscode.Uri.joinPath(server.root, `${server.titled(name)}.md`);
    const uri = server.label ? named.with({ scheme: SCHEME, query: file.fsPath }) : file;
    if (server.label) {
      this.changes.fire(uri);
    }
    if (!PAGES.includes(name) || !(await preview(uri))) {
      await vscode.window.showTextDocument(uri);
    }
    return true;
  }

  provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    return readFile(uri.query, "utf8");
  }

  dispose(): void {
    vscode.Disposable.from(this.registration, this.changes).dispose();
  }
}

/** Returns whether the Markdown preview showed the page. Its extension may be turned off. */
async function preview(uri: vscode.Uri): Promise<boolean> {
  try {
    // An ordinary preview would turn to the backlog as soon as that was clicked.
    await vscode.commands.executeCommand("vscode.openWith", uri, "vscode.markdown.preview.editor");
    // A preview that was open already would keep the old text.
    await vscode.commands.executeCommand("markdown.preview.refresh");
    return true;
  } catch {
    return false;
  }
}
