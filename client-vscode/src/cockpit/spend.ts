import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Server } from "../server";
import type { Servers } from "../servers";
import { request, Throttle } from "./request";
import type { Spend } from "./wire";

const VIEW_TYPE = "tallow.spend";
const TITLE = "Tallow Spend";

/** The panels of spend charts, one for each project. They come back after a reload. */
export class SpendPanels implements vscode.WebviewPanelSerializer, vscode.Disposable {
  private readonly open = new Map<Server, SpendPanel>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly servers: Servers,
    private readonly extensionUri: vscode.Uri,
  ) {
    this.subscriptions = [
      servers.onChanged((server) => this.open.get(server)?.refresh.trigger()),
      servers.onDidChangeList(() => this.followWorkspace()),
      vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, this),
    ];
  }

  /** Shows a run's spend. Without a run, it shows whichever is the latest. */
  async show(server: Server, run?: string): Promise<void> {
    const shown =
      this.open.get(server) ??
      this.fill(vscode.window.createWebviewPanel(VIEW_TYPE, "", vscode.ViewColumn.Active), server);
    shown.run = run;
    shown.panel.reveal();
    await shown.send();
  }

  async deserializeWebviewPanel(
    panel: vscode.WebviewPanel,
    state: { root?: string; run?: string } | undefined,
  ): Promise<void> {
    const server = this.servers.all.find(({ root }) => root.toString() === state?.root);
    if (server && !this.open.has(server)) {
      this.fill(panel, server).run = state?.run;
    } else {
      panel.dispose();
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private fill(panel: vscode.WebviewPanel, server: Server): SpendPanel {
    const shown = new SpendPanel(panel, server, this.extensionUri);
    this.open.set(server, shown);
    panel.onDidDispose(() => this.open.delete(server));
    return shown;
  }

  private followWorkspace(): void {
    for (const [server, { panel }] of this.open) {
      if (this.servers.all.includes(server)) {
        panel.title = server.titled(TITLE);
      } else {
        panel.dispose();
      }
    }
  }
}

/** One project's charts. The only message that its page may send is the run to show. */
class SpendPanel {
  run: string | undefined;
  private isClosed = false;
  readonly refresh = new Throttle(
    () => this.send(),
    () => 1000,
  );

  constructor(
    readonly panel: vscode.WebviewPanel,
    private readonly server: Server,
    extensionUri: vscode.Uri,
  ) {
    const files = vscode.Uri.joinPath(extensionUri, "dist", "webview");
    panel.title = server.titled(TITLE);
    panel.iconPath = vscode.Uri.joinPath(extensionUri, "icon.png");
    panel.webview.options = {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [files],
    };
    panel.webview.html = page(panel.webview, files);
    panel.webview.onDidReceiveMessage(({ run }: { run?: unknown }) => {
      this.run = typeof run === "string" ? run : this.run;
      return this.send();
    });
    panel.onDidDispose(() => {
      this.isClosed = true;
    });
  }

  async send(): Promise<void> {
    if (this.isClosed || !this.panel.visible) {
      return;
    }
    const { server, run } = this;
    const spend = await request<Spend>(server, "tallow/spend", { run });
    if (!this.isClosed && this.run === run) {
      await this.panel.webview.postMessage({ spend, run, root: server.root.toString() });
    }
    // A long log is read for a while before the store changes.
    if (spend.progress) {
      void this.refresh.trigger();
    }
  }
}

function page(webview: vscode.Webview, files: vscode.Uri): string {
  const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(files, name));
  const nonce = randomUUID();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'`;
  const card = (id: string) =>
    `<section id="${id}"><h3></h3><p class="note"></p><div class="plot">` +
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
    <select id="unit" aria-label="Unit of the bars">
      <option value="tokens">Bars in weighted tokens</option>
      <option value="usd">Bars in dollars (estimated)</option>
    </select>
  </header>
  <p id="problem" role="alert" hidden></p>
  <p id="progress" role="status" hidden></p>
  <ul id="gaps" aria-label="What is not counted"></ul>
  <article id="of-run" hidden>
    <header><h2>One run</h2><select id="run" aria-label="Run"></select></header>
    <dl id="figures"></dl>
    <div class="cards">${["cumulative", "stories"].map(card).join("")}</div>
  </article>
  <article id="of-project" hidden>
    <h2>This project</h2>
    <p id="basis" class="note">Weighted tokens, and dollars estimated at list prices</p>
    <dl id="totals"></dl>
    <p id="no-charts"></p>
    <ul id="budgets" aria-label="Budgets"></ul>
    <div class="cards">${["days", "agents", "models", "nights"].map(card).join("")}</div>
  </article>
  <script nonce="${nonce}" src="${address("main.js")}"></script>
</body>
</html>`;
}
