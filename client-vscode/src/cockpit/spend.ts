import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Server } from "../server";
import type { Servers } from "../servers";
import { request, Throttle } from "./request";
import type { Spend } from "./wire";

/** The panel of spend charts. The only message that its page may send is the run to show. */
export class SpendPanel implements vscode.Disposable {
  private shown: { panel: vscode.WebviewPanel; server: Server; run?: string } | undefined;
  private readonly subscription: vscode.Disposable;
  private readonly refresh = new Throttle(
    () => this.send(),
    () => 1000,
  );

  constructor(
    servers: Servers,
    private readonly extensionUri: vscode.Uri,
  ) {
    this.subscription = servers.onChanged(
      (server) => server === this.shown?.server && this.refresh.trigger(),
    );
  }

  /** Shows a run's spend. Without a run, it shows whichever is the latest. */
  async show(server: Server, run?: string): Promise<void> {
    this.shown = { panel: this.shown?.panel ?? this.create(), server, run };
    this.shown.panel.reveal();
    await this.send();
  }

  dispose(): void {
    this.shown?.panel.dispose();
    this.subscription.dispose();
  }

  private create(): vscode.WebviewPanel {
    const files = vscode.Uri.joinPath(this.extensionUri, "dist", "webview");
    const panel = vscode.window.createWebviewPanel(
      "tallow.spend",
      "Tallow Spend",
      vscode.ViewColumn.Active,
      { enableScripts: true, enableForms: false, localResourceRoots: [files] },
    );
    panel.iconPath = vscode.Uri.joinPath(this.extensionUri, "icon.png");
    panel.webview.html = page(panel.webview, files);
    panel.webview.onDidReceiveMessage(({ run }: { run?: unknown }) => {
      if (this.shown && typeof run === "string") {
        this.shown.run = run;
      }
      return this.send();
    });
    panel.onDidDispose(() => {
      this.shown = undefined;
    });
    return panel;
  }

  private async send(): Promise<void> {
    if (this.shown?.panel.visible) {
      const { server, run } = this.shown;
      const spend = await request<Spend>(server, "tallow/spend", { run });
      if (this.shown?.server === server && this.shown.run === run) {
        await this.shown.panel.webview.postMessage(spend);
      }
    }
  }
}

function page(webview: vscode.Webview, files: vscode.Uri): string {
  const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(files, name));
  const nonce = randomUUID();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'`;
  const card = (id: string) =>
    `<section id="${id}"><h2></h2><p class="note"></p><div class="plot">` +
    `<canvas role="img"></canvas><p class="empty"></p></div></section>`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy}; base-uri 'none'">
  <link rel="stylesheet" nonce="${nonce}" href="${address("style.css")}">
  <title>Tallow Spend</title>
</head>
<body>
  <header>
    <h1>Spend</h1>
    <select id="run" aria-label="Run" hidden></select>
    <select id="unit" aria-label="Unit of the bars">
      <option value="tokens">Bars in weighted tokens</option>
      <option value="usd">Bars in dollars (estimated)</option>
    </select>
  </header>
  <p id="problem" role="alert" hidden></p>
  <dl id="figures"></dl>
  <main hidden>${["cumulative", "stories", "days", "nights"].map(card).join("")}</main>
  <script nonce="${nonce}" src="${address("main.js")}"></script>
</body>
</html>`;
}
