import * as vscode from "vscode";
import { registerCliCommands } from "./cli";
import { type ClientHost, createClient, EXECUTE_IN_PROJECT } from "./client";
import { ask } from "./cockpit/ask";
import { MENU_COMMAND, registerCockpit } from "./cockpit/cockpit";
import { Reports } from "./cockpit/report";
import { Texts } from "./cockpit/texts";
import { openDemo, runDemoIfAsked } from "./demo";
import { Executable } from "./executable";
import { MARKERS_GLOB } from "./project";
import { clickedProposal, PROPOSAL_SCHEME, Proposals } from "./proposals";
import { Servers } from "./servers";
import { StatusItem } from "./status";
import { closeTabsOf } from "./tabs";
import { openWalkthrough } from "./walkthrough";

const SERVER_COMMANDS = [
  "tallow.run",
  "tallow.runNight",
  "tallow.sweep",
  "tallow.chooseBacklog",
  "tallow.answer",
  "tallow.showSession",
  "tallow.showDiff",
  "tallow.showReport",
  "tallow.resume",
  "tallow.stop",
  "tallow.raiseBudget",
  "tallow.reviewProposal",
  "tallow.adopt",
  "tallow.undo",
  "tallow.discard",
  "tallow.markReviewed",
  "tallow.schedule",
  "tallow.hooks",
  "tallow.dayBudget",
  "tallow.trial",
  "tallow.listTrialTasks",
];

let serversToStop: Servers | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Tallow", { log: true });
  const reports = new Reports();
  const proposals: Proposals = new Proposals((root) => servers.containing(root));
  const executable = new Executable(context, log);
  const markerWatcher = vscode.workspace.createFileSystemWatcher(MARKERS_GLOB, false, true, true);
  const clientHost: ClientHost = {
    showDiffs: (diffs, server) => proposals.show(diffs, server),
    showText: (text, server) => texts.show(text, server),
    showReport: (uri, server) => reports.show(uri, server),
    ask,
    workingDirectory: context.extensionPath,
    log,
  };
  const servers: Servers = new Servers({
    findExecutable: () => executable.find(),
    createClient: (command, server) => createClient(command, server, clientHost),
    log,
  });
  const texts: Texts = new Texts(servers);
  const { registerCommand } = vscode.commands;

  const executeIn = (root: string, command: string, args: unknown[]) =>
    servers.containing(vscode.Uri.parse(root))?.execute(command, args);

  context.subscriptions.push(
    log,
    new StatusItem(servers, MENU_COMMAND),
    proposals,
    vscode.workspace.registerTextDocumentContentProvider(PROPOSAL_SCHEME, proposals),
    servers.onStatus(({ server, status }) =>
      proposals.closeAllBut(status.proposals ?? [], server.root),
    ),
    ...SERVER_COMMANDS.map((command) =>
      registerCommand(command, async (...args: unknown[]) => {
        const clicked = clickedProposal(args);
        await (clicked
          ? executeIn(clicked.root, command, clicked.args)
          : (await servers.pick())?.execute(command, args));
      }),
    ),
    registerCommand(EXECUTE_IN_PROJECT, executeIn),
    registerCommand("tallow.restartServer", async () => (await servers.pick())?.restart()),
    registerCommand("tallow.showLog", () => log.show()),
    texts,
    reports,
    servers.onDidRemove(closeTabsOf),
    registerCockpit(servers, context.extensionUri),
    registerCommand("tallow.demo", () => openDemo(context, executable)),
    registerCommand("tallow.getStarted", openWalkthrough),
    registerCliCommands(context, executable, servers),
    executable.onDidRecover(() => servers.restart()),
    markerWatcher,
    markerWatcher.onDidCreate(() => servers.startThoseWithWork()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => servers.followWorkspace()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("tallow.serverPath")) {
        void servers.restart();
      }
    }),
  );
  serversToStop = servers;
  servers.followWorkspace();
  void runDemoIfAsked(context, servers);
}

export async function deactivate(): Promise<void> {
  await serversToStop?.dispose();
}
