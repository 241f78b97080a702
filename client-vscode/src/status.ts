import * as vscode from "vscode";
import { withoutIcons } from "./cockpit/icons";
import type { Server } from "./server";
import type { Servers } from "./servers";

/** The `tallow/status` notification. Its text and tooltip are plain text. */
export interface Status {
  text: string;
  tooltip: string;
  severity: "info" | "warning" | "error";
  proposals?: number[];
}

export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status");
  private readonly subscriptions: vscode.Disposable[];

  /** The click's command is given the root of the project that is shown, as a string. */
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
    const speaking = this.servers.all.filter((server) => server.status?.text);
    const server = this.mostTelling(speaking);
    if (!server?.status) {
      this.item.hide();
      return;
    }
    const { tooltip, severity } = server.status;
    const text = `${server.status.text}${speaking.length > 1 ? ` (${server.folder.name})` : ""}`;
    const args = [server.root.toString()];
    this.item.command = { title: "Tallow", command: this.clickCommand, arguments: args };
    const calm = severity === "info";
    this.item.text = `$(${calm ? "flame" : severity}) ${withoutIcons(text)}`;
    this.item.tooltip = tooltip;
    this.item.backgroundColor = calm
      ? undefined
      : new vscode.ThemeColor(`statusBarItem.${severity}Background`);
    this.item.show();
  }

  /** The active editor's project, or else one that needs a look. */
  private mostTelling(speaking: Server[]): Server | undefined {
    return (
      speaking.find((server) => server === this.servers.active) ??
      speaking.find((server) => server.status?.severity !== "info") ??
      speaking[0]
    );
  }

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.subscriptions).dispose();
  }
}
