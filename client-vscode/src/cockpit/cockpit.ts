import * as vscode from "vscode";
import type { Servers } from "../servers";
import { showMenu } from "./menu";
import { SpendPanel } from "./spend";
import { type Node, OverviewTree } from "./tree";

export const MENU_COMMAND = "tallow.showMenu";

/** A row's buttons. VS Code needs a command of the manifest for each. */
const ROW_COMMANDS = ["stop", "resume", "showSession", "showDiff", "showReport", "discard"];

/** The Tallow view, the status item's menu and the charts. */
export function registerCockpit(servers: Servers, extensionUri: vscode.Uri): vscode.Disposable {
  const { registerCommand } = vscode.commands;
  const spend = new SpendPanel(servers, extensionUri);
  const serverAt = (root: unknown) =>
    typeof root === "string" ? servers.holding(vscode.Uri.parse(root)) : servers.pick();

  return vscode.Disposable.from(
    spend,
    new OverviewTree(servers),
    registerCommand(MENU_COMMAND, async (root?: unknown) => {
      const server = await serverAt(root);
      await (server && showMenu(server));
    }),
    registerCommand("tallow.showSpend", async (root?: unknown) => {
      const server = await serverAt(root);
      await (server && spend.show(server));
    }),
    registerCommand("tallow.row.showSpend", ({ server, row }: Node) =>
      spend.show(server, row.run ?? undefined),
    ),
    ...ROW_COMMANDS.map((name) =>
      registerCommand(`tallow.row.${name}`, async ({ server, row }: Node) => {
        const action = row.actions.find(({ command }) => command === `tallow.${name}`);
        await (action && server.execute(action.command, [action.argument]));
      }),
    ),
  );
}
