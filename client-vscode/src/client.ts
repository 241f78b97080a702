import * as vscode from "vscode";
import {
  type DynamicFeature,
  ExecuteCommandRequest,
  type InitializeParams,
  LanguageClient,
  MessageType,
  ShowMessageNotification,
  ShowMessageRequest,
  type ShowMessageRequestParams,
  State,
  type StaticFeature,
} from "vscode-languageclient/node";
import { runInProject } from "./cli";
import type { Question, TextToShow } from "./cockpit/wire";
import { type Dialog, endProgress, showDialog, unsavedFiles } from "./dialogs";
import { breakLinks } from "./plain-text";
import type { Diff } from "./proposals";
import type { Server, Status } from "./server";

/** Runs a server's command. It takes the project's root, the command and its arguments. */
export const EXECUTE_IN_PROJECT = "tallow.executeInProject";

// Files are matched by name, because VS Code has no built-in TOML language.
const DOCUMENTS = ["**/*.{md,markdown,yaml,yml,json,jsonl}", "tallow.toml"];

/** What the window provides to each of its language clients. */
export interface ClientHost {
  showDiffs(diffs: Diff[], server: Server): Promise<void>;
  showText(text: TextToShow, server: Server): Promise<void>;
  showReport(uri: string, server: Server): Promise<boolean>;
  ask(question: Question, server: Server): Promise<void>;
  workingDirectory: string;
  log: vscode.LogOutputChannel;
}

/** Returns a client for one project's `tallow lsp`, which has not been started yet. */
export function createClient(command: string, server: Server, host: ClientHost): LanguageClient {
  const baseUri = server.root.toString();

  /** Makes a lens or a quick fix run on the server that made it, whichever editor is active. */
  function bindToServer(item: { command?: vscode.Command }): void {
    const serverCommands = client.initializeResult?.capabilities.executeCommandProvider?.commands;
    if (item.command && serverCommands?.includes(item.command.command)) {
      const args = [baseUri, item.command.command, item.command.arguments ?? []];
      item.command = { ...item.command, command: EXECUTE_IN_PROJECT, arguments: args };
    }
  }

  // The default working directory is the workspace, where a program could pick up its files.
  const executable = { command, args: ["lsp"], options: { cwd: host.workingDirectory } };
  const client: LanguageClient = new CommandlessClient("tallow", "Tallow", executable, {
    outputChannel: namedLog(host.log, server),
    workspaceFolder: { ...server.folder, uri: server.root },
    documentSelector: DOCUMENTS.map((pattern) => ({
      scheme: "file",
      pattern: { baseUri, pattern },
    })),
    middleware: {
      window: {
        async showDocument(params, token, next) {
          const isShown = await host.showReport(params.uri, server);
          return isShown ? { success: true } : next(params, token);
        },
      },
      async provideCodeLenses(document, token, next) {
        const lenses = await next(document, token);
        lenses?.forEach(bindToServer);
        return lenses;
      },
      async provideCodeActions(document, range, context, token, next) {
        const actions = await next(document, range, context, token);
        return actions?.map((each) => {
          const action = isCommand(each) ? { title: each.title, command: each } : each;
          bindToServer(action);
          return action;
        });
      },
    },
  });
  client.onNotification(ShowMessageNotification.type, (said) => void showMessage(said, server));
  client.onRequest(ShowMessageRequest.type, (asked) => showMessage(asked, server));
  client.onNotification("tallow/runCommand", ({ command }: { command: string }) =>
    runInProject(command, server),
  );
  client.onNotification("tallow/status", (status: Status) => server.reportStatus(status));
  client.onNotification("tallow/changed", () => server.reportChanged());
  client.onNotification("tallow/showDiffs", ({ diffs }: { diffs: Diff[] }) =>
    host.showDiffs(diffs, server),
  );
  client.onNotification("tallow/showText", (text: TextToShow) => host.showText(text, server));
  client.onNotification("tallow/showWaiting", async () => {
    await vscode.commands.executeCommand("tallow.overview.focus");
  });
  client.onNotification("tallow/ask", (question: Question) => host.ask(question, server));
  client.onNotification("tallow/dialog", (dialog: Dialog) => showDialog(dialog, server));
  client.onRequest("tallow/unsaved", unsavedFiles);
  client.onDidChangeState(({ newState }) => {
    if ([State.Stopped, State.StartFailed].includes(newState)) {
      endProgress(server);
      server.reportStopped(client);
    }
  });
  return client;
}

/** Shows a server's message as the library would, but with the name of its project. */
async function showMessage({ type, message, actions }: ShowMessageRequestParams, server: Server) {
  const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
  const calm = type === MessageType.Warning ? showWarningMessage : showInformationMessage;
  const show = type === MessageType.Error ? showErrorMessage : calm;
  return (await show(breakLinks(server.named(message)), ...(actions ?? []))) ?? null;
}

/** Returns the window's one log, in which this server's lines name their project. */
function namedLog(log: vscode.LogOutputChannel, server: Server): vscode.LogOutputChannel {
  const writers = (["appendLine", "trace", "debug", "info", "warn", "error"] as const).map(
    (name) => [name, { value: (line: unknown) => log[name](server.named(String(line))) }],
  );
  return Object.create(log, Object.fromEntries(writers));
}

function isCommand(item: vscode.Command | vscode.CodeAction): item is vscode.Command {
  return typeof item.command === "string";
}

/** A client that registers no commands. The extension does, so they work while no server runs. */
class CommandlessClient extends LanguageClient {
  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = {
      tallowDiffs: true,
      tallowCockpit: true,
      tallowDialogs: true,
    };
  }

  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    const method = "registrationType" in feature && feature.registrationType.method;
    if (method !== ExecuteCommandRequest.method) {
      super.registerFeature(feature);
    }
  }
}
