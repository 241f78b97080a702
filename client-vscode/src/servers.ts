import * as vscode from "vscode";
import { hasWorkForTallow, projectRoot } from "./project";
import { Server, type ServerHost } from "./server";
import type { Status } from "./status";

/** One server a project of the workspace. Two folders of one repository share theirs. */
export class Servers {
  private byRoot = new Map<string, Server>();
  private readonly listChanges = new vscode.EventEmitter<void>();
  private readonly statuses = new vscode.EventEmitter<{ server: Server; status: Status }>();
  private readonly changes = new vscode.EventEmitter<Server>();

  /** A project was added to the workspace, or removed from it. */
  readonly onDidChangeList = this.listChanges.event;
  /** `tallow/status`, or the extension's own word that a server is not running. */
  readonly onStatus = this.statuses.event;
  /** `tallow/changed` */
  readonly onChanged = this.changes.event;

  constructor(private readonly host: ServerHost) {}

  /** In the order of the workspace's folders. Some may not have been started. */
  get all(): Server[] {
    return [...this.byRoot.values()];
  }

  /** The server of the innermost project that holds a file, whatever the address's scheme. */
  holding(uri: vscode.Uri): Server | undefined {
    const holders = this.all.filter(({ root }) => `${uri.path}/`.startsWith(`${root.path}/`));
    return holders.sort((a, b) => b.root.path.length - a.root.path.length)[0];
  }

  /** The active editor's project, or the only one. */
  get active(): Server | undefined {
    const uri = vscode.window.activeTextEditor?.document.uri;
    return (uri && this.holding(uri)) ?? (this.byRoot.size === 1 ? this.all[0] : undefined);
  }

  /** The project that a palette command means. Where that is not plain, the user is asked. */
  async pick(): Promise<Server | undefined> {
    if (!this.byRoot.size) {
      void vscode.window.showErrorMessage("Open the folder of a git project first.");
      return undefined;
    }
    const items = this.all.map((server) => ({
      label: server.folder.name,
      description: server.root.fsPath,
      server,
    }));
    const options = { title: "Tallow", placeHolder: "Which project?" };
    return this.active ?? (await vscode.window.showQuickPick(items, options))?.server;
  }

  /** Matches the workspace's folders, and starts the servers that have something to show. */
  followWorkspace(): void {
    const before = this.byRoot;
    this.byRoot = new Map();
    for (const folder of vscode.workspace.workspaceFolders ?? []) {
      const { root, realPath } = projectRoot(folder.uri);
      if (!this.byRoot.has(realPath)) {
        this.byRoot.set(realPath, before.get(realPath) ?? this.create(folder, root));
        before.delete(realPath);
      }
    }
    for (const removed of before.values()) {
      void removed.dispose();
    }
    this.listChanges.fire();
    this.startThoseWithWork();
  }

  startThoseWithWork(): void {
    for (const server of this.all) {
      if (!server.isWanted && hasWorkForTallow(server.root.fsPath)) {
        void server.start();
      }
    }
  }

  async restart(): Promise<void> {
    await Promise.all(this.all.filter((each) => each.isWanted).map((each) => each.restart()));
  }

  async dispose(): Promise<void> {
    await Promise.all(this.all.map((server) => server.dispose()));
  }

  private create(folder: vscode.WorkspaceFolder, root: vscode.Uri): Server {
    const server = new Server(folder, root, this.host);
    server.onStatus((status) => this.statuses.fire({ server, status }));
    server.onChanged(() => this.changes.fire(server));
    return server;
  }
}
