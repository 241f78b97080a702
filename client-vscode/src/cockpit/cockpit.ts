import * as vscode from "vscode";
import type { Servers } from "../servers";
import { showMenu } from "./menu";
import type { Node } from "./rows";
import { SpendPanels } from "./spend";
import { OverviewTree } from "./tree";

export const MENU_COMMAND = "tallow.showMenu";

/** The buttons on a row. VS Code needs each to be a command in package.json. */
const ROW_COMMANDS = [
  "stop",
  "resume",
  "showSession",
  "showDiff",
  "restore",
  "showReport",
  "discard",
  "showDetails",
  "dismiss",
  "raiseBudget",
];

/** Registers the Tallow view, the status item's menu and the charts. */
export function registerCockpit(servers: Servers, extensionUri: vscode.Uri): vscode.Disposable {
  const { registerCommand } = vscode.commands;
  const spend = new SpendPanels(servers, extensionUri);

  return vscode.Disposable.from(
    spend,
    new OverviewTree(servers),
    registerCommand(MENU_COMMAND, async (root?: unknown) => {
      const server = await servers.at(root);
      await (server && showMenu(server));
    }),
    registerCommand("tallow.showSpend", async (root?: unknown) => {
      const server = await servers.at(root);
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
