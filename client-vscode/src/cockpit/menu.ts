import * as vscode from "vscode";
import { escapeIcons } from "../plain-text";
import type { Server } from "../server";
import { commandIcon } from "./icons";
import { request } from "./request";
import type { Choice } from "./wire";

interface Item extends vscode.QuickPickItem {
  run?: () => Thenable<unknown>;
}

const SET_UP = [
  ["Schedule…", "tallow.schedule"],
  ["Day's budget and hooks…", "tallow.dayBudget"],
] as const;

/** Shows the menu that a click on the status item opens. */
export async function showMenu(server: Server): Promise<void> {
  const options = {
    title: server.titled("Tallow"),
    placeHolder: "What next?",
    matchOnDescription: true,
  };
  await (await vscode.window.showQuickPick(items(server), options))?.run?.();
}

async function items(server: Server): Promise<Item[]> {
  const { choices, problem = "" } = await request<{ choices: Choice[] }>(server, "tallow/menu");
  if (!choices) {
    const restart = new vscode.ThemeIcon("refresh");
    return [
      {
        ...editorCommand("Show server log", "output", "tallow.showLog"),
        detail: escapeIcons(problem),
      },
      { label: "Restart server", iconPath: restart, run: () => server.restart() },
    ];
  }
  return [
    ...choices.flatMap(({ group, title, about, command, argument }, index) => [
      ...(group === choices[index - 1]?.group ? [] : [separator(group)]),
      {
        label: title,
        description: escapeIcons(about),
        iconPath: commandIcon(command),
        run: () => server.execute(command, [argument]),
      },
    ]),
    separator("See"),
    editorCommand("Show runs", "list-tree", "tallow.overview.focus"),
    editorCommand("Show spend", "graph", "tallow.showSpend", server.root.toString()),
    separator("Set up"),
    ...SET_UP.map(([label, command]) => ({
      label,
      iconPath: commandIcon(command),
      run: () => server.execute(command),
    })),
  ];
}

function separator(label: string): Item {
  return { label, kind: vscode.QuickPickItemKind.Separator };
}

function editorCommand(label: string, icon: string, command: string, ...args: unknown[]): Item {
  const run = () => vscode.commands.executeCommand(command, ...args);
  return { label, iconPath: new vscode.ThemeIcon(icon), run };
}
