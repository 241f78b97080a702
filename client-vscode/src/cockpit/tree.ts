import * as vscode from "vscode";
import { EXECUTE_IN_PROJECT } from "../client";
import type { Server } from "../server";
import type { Servers } from "../servers";
import { commandIcon, markIcon } from "./icons";
import { request, Throttle } from "./request";
import { contextValue, type Node, paletteContext, topNodes, waitingBadge } from "./rows";
import type { Row } from "./wire";

/** The Tallow view. It also refreshes while hidden, to keep its badge right. */
export class OverviewTree implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changes.event;
  private readonly view = vscode.window.createTreeView("tallow.overview", {
    treeDataProvider: this,
  });
  private readonly subscriptions: vscode.Disposable[];
  private roots: Node[] = [];
  private drawn = "";
  private offered = "";
  /** The stories of the runs that have been opened, by the run's id. */
  private readonly stories = new Map<string, { server: Server; rows: Row[] }>();

  constructor(private readonly servers: Servers) {
    const refresh = new Throttle(
      () => this.refresh(),
      () => (this.view.visible ? 700 : 2000),
    );
    const events = [servers.onChanged, servers.onStatus, servers.onDidChangeList];
    this.subscriptions = events.map((event) => event(() => refresh.trigger()));
  }

  async getChildren(parent?: Node): Promise<Node[]> {
    if (!parent) {
      return this.roots;
    }
    const { server, row } = parent;
    if (row.hasStories && row.run) {
      const rows = this.stories.get(row.run)?.rows ?? (await this.readStories(server, row.run));
      return rows.map((story) => ({ server, row: story }));
    }
    return row.children.map((child) => ({ server, row: child }));
  }

  getTreeItem({ server, row }: Node): vscode.TreeItem {
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const hasChildren = row.hasStories || row.children.length > 0;
    const item = new vscode.TreeItem(
      row.label,
      !hasChildren ? None : row.expanded ? Expanded : Collapsed,
    );
    // The id changes when a row gains its first child. Otherwise VS Code would leave it collapsed.
    item.id = `${server.root} ${row.id} ${hasChildren}`;
    item.description = row.description;
    item.tooltip = row.tooltip;
    item.iconPath = markIcon(row.mark);
    if (row.click) {
      const { title, command, argument } = row.click;
      const args = [server.root.toString(), command, [argument]];
      item.command = { title, command: EXECUTE_IN_PROJECT, arguments: args };
      if (row.mark === "action") {
        item.iconPath = commandIcon(command, "textLink.foreground");
      }
    }
    item.contextValue = contextValue(row);
    return item;
  }

  dispose(): void {
    vscode.Disposable.from(this.view, this.changes, ...this.subscriptions).dispose();
  }

  private async refresh(): Promise<void> {
    const projects = await Promise.all(
      this.servers.all
        .filter((server) => server.isWanted)
        .map(async (server) => {
          const { rows = [], problem } = await request<{ rows: Row[] }>(server, "tallow/overview");
          return { server, rows, problem };
        }),
    );
    const all = projects.flatMap(({ rows }) => rows);
    await this.refreshStories(all.flatMap(({ children }) => children));
    this.roots = topNodes(projects);
    this.view.badge = waitingBadge(all);
    const problems = projects.flatMap(({ server, problem }) =>
      problem ? [server.named(problem)] : [],
    );
    this.view.message = problems.join(" ") || undefined;
    // While a project cannot be read, what it offers is not known, so the palette hides nothing.
    this.offerInPalette(problems.length ? "unknown" : paletteContext(all));

    // Drawing again closes a tooltip that is being read, so it waits for a real change.
    const stories = [...this.stories.values()].map(({ rows }) => rows);
    const drawn = JSON.stringify([this.roots.map(({ row }) => row), stories]);
    if (drawn !== this.drawn) {
      this.drawn = drawn;
      this.changes.fire();
    }
  }

  private offerInPalette(offered: string): void {
    if (offered !== this.offered) {
      this.offered = offered;
      void vscode.commands.executeCommand("setContext", "tallow.offered", offered);
    }
  }

  private async refreshStories(listed: Row[]): Promise<void> {
    for (const [run, { server }] of this.stories) {
      if (listed.some((row) => row.run === run)) {
        await this.readStories(server, run);
      } else {
        this.stories.delete(run);
      }
    }
  }

  private async readStories(server: Server, run: string): Promise<Row[]> {
    const { rows = [] } = await request<{ rows: Row[] }>(server, "tallow/overview", { run });
    this.stories.set(run, { server, rows });
    return rows;
  }
}
