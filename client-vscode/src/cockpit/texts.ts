import * as vscode from "vscode";
import type { Server } from "../server";
import type { Servers } from "../servers";
import { request, Throttle } from "./request";
import { wasAtTheEnd } from "./scrolling";
import type { TextToShow } from "./wire";

const SCHEME = "tallow-text";
// A diff is refreshed less often, because git reads the whole work tree for it.
const REFRESH_PAUSE_MS = { log: 700, diff: 4000, details: 4000 };

/** Provides read-only logs and diffs, and keeps them up to date while they are on screen. */
export class Texts implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  private readonly open = new Map<string, { text: string; refresh: Throttle }>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly servers: Servers) {
    this.subscriptions = [
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.open.delete(uri.toString())),
      vscode.workspace.onDidChangeTextDocument(followTheEnd),
      vscode.window.onDidChangeVisibleTextEditors(() => this.refreshVisible()),
      servers.onChanged(() => this.refreshVisible()),
    ];
  }

  async show({ name, address }: TextToShow, server: Server): Promise<void> {
    const query = JSON.stringify(address);
    const title = name.replace(/^.*(?=\.)/, (stem) => server.titled(stem));
    const uri = vscode.Uri.joinPath(server.root, title).with({ scheme: SCHEME, query });
    const editor = await vscode.window.showTextDocument(uri);
    if (address.kind === "log") {
      revealTheEnd(editor);
    }
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const known = this.open.get(uri.toString());
    if (known) {
      return known.text;
    }
    const refresh = new Throttle(
      () => this.refresh(uri),
      () => REFRESH_PAUSE_MS[addressOf(uri).kind],
    );
    const { text } = await this.read(uri);
    this.open.set(uri.toString(), { text, refresh });
    return text;
  }

  dispose(): void {
    this.open.clear();
    vscode.Disposable.from(this.changes, ...this.subscriptions).dispose();
  }

  private refreshVisible(): void {
    for (const { document } of vscode.window.visibleTextEditors) {
      void this.open.get(document.uri.toString())?.refresh.trigger();
    }
  }

  private async refresh(uri: vscode.Uri): Promise<void> {
    const { text, live } = await this.read(uri);
    const known = this.open.get(uri.toString());
    if (known && known.text !== text) {
      known.text = text;
      this.changes.fire(uri);
    }
    // A live text is polled, because the server sends no notification when an agent prints.
    if (live && editorsOf(uri).length) {
      void known?.refresh.trigger();
    }
  }

  private async read(uri: vscode.Uri): Promise<{ text: string; live?: boolean }> {
    const server = this.servers.containing(uri);
    if (!server) {
      return { text: "This project is no longer open." };
    }
    type Text = { text: string; live: boolean };
    const { text, live, problem = "" } = await request<Text>(server, "tallow/text", addressOf(uri));
    return { text: text ?? problem, live };
  }
}

/** Scrolls a growing log to its end, as a terminal does, unless the reader has scrolled back. */
function followTheEnd({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
  if (document.uri.scheme !== SCHEME || addressOf(document.uri).kind !== "log") {
    return;
  }
  for (const editor of editorsOf(document.uri)) {
    const lastVisibleLine = editor.visibleRanges.at(-1)?.end.line ?? 0;
    if (wasAtTheEnd(lastVisibleLine, document.lineCount, contentChanges)) {
      revealTheEnd(editor);
    }
  }
}

function revealTheEnd(editor: vscode.TextEditor): void {
  editor.revealRange(editor.document.lineAt(editor.document.lineCount - 1).range);
}

function editorsOf(uri: vscode.Uri): vscode.TextEditor[] {
  return vscode.window.visibleTextEditors.filter(({ document }) => `${document.uri}` === `${uri}`);
}

function addressOf(uri: vscode.Uri): TextToShow["address"] {
  return JSON.parse(uri.query);
}
