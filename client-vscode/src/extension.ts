import * as vscode from "vscode";
import { PROPOSAL_SCHEME, Proposals, serverArguments } from "./proposals";
import { Server } from "./server";
import { StatusItem } from "./status";

const SERVER_COMMANDS = [
  "tallow.run",
  "tallow.runNight",
  "tallow.resume",
  "tallow.stop",
  "tallow.raiseBudget",
  "tallow.reviewProposal",
  "tallow.adopt",
  "tallow.undo",
  "tallow.discard",
];
const MENU_COMMAND = "tallow.showMenu";

interface PaletteEntry {
  command: string;
  title: string;
}

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Tallow", { log: true });
  const status = new StatusItem(MENU_COMMAND);
  const proposals = new Proposals();
  const server = new Server(context.extensionPath, status, proposals, log);
  const palette: PaletteEntry[] = context.extension.packageJSON.contributes.commands;
  const { registerCommand } = vscode.commands;

  context.subscriptions.push(
    log,
    status,
    vscode.workspace.registerTextDocumentContentProvider(PROPOSAL_SCHEME, proposals),
    ...SERVER_COMMANDS.map((command) =>
      registerCommand(command, (...args: unknown[]) =>
        server.execute(command, serverArguments(args)),
      ),
    ),
    registerCommand("tallow.restartServer", () => server.restart()),
    registerCommand("tallow.showLog", () => log.show()),
    registerCommand(MENU_COMMAND, () => showMenu(palette)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("tallow.serverPath")) {
        void server.restart();
      }
    }),
  );
  running = server;
  if (vscode.workspace.workspaceFolders) {
    void server.restart();
  }
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function showMenu(palette: PaletteEntry[]): Promise<void> {
  const items = palette.map(({ title, command }) => ({ label: title, command }));
  const choice = await vscode.window.showQuickPick(items, { title: "Tallow" });
  if (choice) {
    await vscode.commands.executeCommand(choice.command);
  }
}
