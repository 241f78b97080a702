import * as vscode from "vscode";

/** The `tallow/status` notification. Its text and tooltip are plain text. */
export interface Status {
  text: string;
  tooltip: string;
  severity: "info" | "warning" | "error";
  proposals?: number[];
}

const ICON_SYNTAX = /\$\([a-z0-9-]+(~[a-z]+)?\)/gi;

export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status");

  constructor(clickCommand: string) {
    this.item.name = "Tallow";
    this.item.command = clickCommand;
  }

  show({ text, tooltip, severity }: Status): void {
    if (!text) {
      this.item.hide();
      return;
    }
    const calm = severity === "info";
    this.item.text = `$(${calm ? "flame" : severity}) ${text.replace(ICON_SYNTAX, "\\$&")}`;
    this.item.tooltip = tooltip;
    this.item.backgroundColor = calm
      ? undefined
      : new vscode.ThemeColor(`statusBarItem.${severity}Background`);
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
