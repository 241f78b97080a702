import * as vscode from "vscode";
import type { Server } from "../server";
import { commandIcon, withoutIcons } from "./icons";
import { request } from "./request";
import type { Choice } from "./wire";

interface Item extends vscode.QuickPickItem {
  act?: () => Thenable<unknown>;
}

/** What a click on the status item offers. */
export async function showMenu(server: Server): Promise<void> {
  const options = { title: "Tallow", placeHolder: "What next?", matchOnDescription: true };
  await (await vscode.window.showQuickPick(items(server), options))?.act?.();
}

async function items(server: Server): Promise<Item[]> {
  const { choices, problem = "" } = await request<{ choices: Choice[] }>(server, "tallow/menu");
  if (!choices) {
    const restart = new vscode.ThemeIcon("refresh");
    return [
      { ...own("Show server log", "output", "tallow.showLog"), detail: withoutIcons(problem) },
      { label: "Restart server", iconPath: restart, act: () => server.restart() },
    ];
  }
  return [
    ...choices.flatMap(({ group, title, about, command, argument }, index) => [
      ...(group === choices[index - 1]?.group ? [] : [separator(group)]),
      {
        label: title,
        description: withoutIcons(about),
        iconPath: commandIcon(command),
        act: () => server.execute(command, [argument]),
      },
    ]),
    separator("See"),
    own("Show runs", "list-tree", "tallow.overview.focus"),
    own("Show spend", "graph", "tallow.showSpend", server.root.toString()),
  ];
}

function separator(label: string): Item {
  return { label, kind: vscode.QuickPickItemKind.Separator };
}

function own(label: string, icon: string, command: string, ...args: unknown[]): Item {
  const act = () => vscode.commands.executeCommand(command, ...args);
  return { label, iconPath: new vscode.ThemeIcon(icon), act };
}
