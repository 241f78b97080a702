import * as vscode from "vscode";
import type { Servers } from "./servers";
import { statusLine } from "./status-line";

/** Tallow's item in the status bar. */
export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status");
  private readonly subscriptions: vscode.Disposable[];
  private shownRoot: string | undefined;

  /** A click runs `clickCommand` with the root of the project that is shown, as a string. */
  constructor(
    private readonly servers: Servers,
    private readonly clickCommand: string,
  ) {
    this.item.name = "Tallow";
    const events = [
      servers.onStatus,
      servers.onDidChangeList,
      vscode.window.onDidChangeActiveTextEditor,
    ];
    this.subscriptions = events.map((event) => event(() => this.draw()));
  }

  private draw(): void {
    const line = statusLine(this.servers.all, this.servers.active);
    if (!line) {
      this.item.hide();
      return;
    }
    // Setting the command revokes the one before it, which would lose a click that is on its way.
    const root = line.server.root.toString();
    if (root !== this.shownRoot) {
      this.shownRoot = root;
      this.item.command = { title: "Tallow", command: this.clickCommand, arguments: [root] };
    }
    this.item.text = line.text;
    this.item.tooltip = line.tooltip;
    this.item.backgroundColor = line.colour ? new vscode.ThemeColor(line.colour) : undefined;
    this.item.show();
  }

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.subscriptions).dispose();
  }
}
