import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { showError } from "./messages";
import { hasWorkForTallow, innermostProject, projectLabels } from "./project";
import { Server, type ServerHost, type Status } from "./server";

/** The workspace's servers, one for each project. Two folders of one repository share one. */
export class Servers {
  private byRoot = new Map<string, Server>();
  private readonly listChanges = new vscode.EventEmitter<void>();
  private readonly statuses = new vscode.EventEmitter<{ server: Server; status: Status }>();
  private readonly removals = new vscode.EventEmitter<Server>();
  private readonly changes = new vscode.EventEmitter<Server>();

  /** Fires when a project is added to the workspace, or removed from it. */
  readonly onDidChangeList = this.listChanges.event;
  /** Fires with each project that has left the workspace. */
  readonly onDidRemove = this.removals.event;
  /** Fires on `tallow/status`, and when a server is found not to be running. */
  readonly onStatus = this.statuses.event;
  /** Fires on `tallow/changed`. */
  readonly onChanged = this.changes.event;

  constructor(private readonly host: ServerHost) {}

  /** Every server, started or not, in the order of the workspace's folders. */
  get all(): Server[] {
    return [...this.byRoot.values()];
  }

  /** Returns the server of the innermost project that contains a file, whatever the scheme. */
  containing(uri: vscode.Uri): Server | undefined {
    return innermostProject(this.all, uri.path);
  }

  /** The server of the active editor's project, or else the only server. */
  get active(): Server | undefined {
    const uri = vscode.window.activeTextEditor?.document.uri;
    return (uri && this.containing(uri)) ?? (this.byRoot.size === 1 ? this.all[0] : undefined);
  }

  /** Returns the server that a palette command is for, asking the user if there is a choice. */
  async pick(): Promise<Server | undefined> {
    if (!this.byRoot.size) {
      void offerToOpenAFolder();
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

  /** Returns the server at the root that a button passed to its command, or else picks one. */
  async at(root: unknown): Promise<Server | undefined> {
    return typeof root === "string" ? this.containing(vscode.Uri.parse(root)) : this.pick();
  }

  /** Adds and removes servers to match the workspace's folders, and starts those with work. */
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
    const labels = projectLabels(
      this.all.map((it) => ({ name: it.folder.name, path: it.root.path })),
    );
    for (const [index, server] of this.all.entries()) {
      server.label = labels[index] ?? "";
    }
    for (const removed of before.values()) {
      void removed.dispose();
      this.removals.fire(removed);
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
    const server: Server = new Server(folder, root, this.host, {
      onStatus: (status) => this.statuses.fire({ server, status }),
      onChanged: () => this.changes.fire(server),
    });
    return server;
  }
}

async function offerToOpenAFolder(): Promise<void> {
  if (await showError("Open the folder of a git project first.", "Open Folder")) {
    await vscode.commands.executeCommand("vscode.openFolder");
  }
}

/** Returns the git work tree around a folder, or else the folder, without running git. */
function projectRoot(folder: vscode.Uri): { root: vscode.Uri; realPath: string } {
  const root = workTreeAround(folder) ?? folder;
  return { root, realPath: existsSync(root.fsPath) ? realpathSync(root.fsPath) : root.fsPath };
}

function workTreeAround(folder: vscode.Uri): vscode.Uri | undefined {
  if (existsSync(join(folder.fsPath, ".git"))) {
    return folder;
  }
  const parent = vscode.Uri.joinPath(folder, "..");
  return parent.path === folder.path ? undefined : workTreeAround(parent);
}
