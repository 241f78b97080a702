import type * as vscode from "vscode";
import {
  type DynamicFeature,
  ExecuteCommandRequest,
  type InitializeParams,
  LanguageClient,
  type StaticFeature,
} from "vscode-languageclient/node";
import type { Server, ServerHost } from "./server";

/** Takes a project's root, one of its server's commands, and that command's arguments. */
export const EXECUTE_IN_PROJECT = "tallow.executeInProject";

// By name, not by language: VS Code does not know TOML by itself.
const DOCUMENTS = ["**/*.{md,markdown,yaml,yml,json}", "tallow.toml"];

export function createClient(command: string, server: Server, host: ServerHost): LanguageClient {
  const baseUri = server.root.toString();

  /** A lens or a quick fix goes back to the server that made it, whichever editor is active. */
  function address(item: { command?: vscode.Command }): void {
    const own = client.initializeResult?.capabilities.executeCommandProvider?.commands;
    if (item.command && own?.includes(item.command.command)) {
      const args = [baseUri, item.command.command, item.command.arguments ?? []];
      item.command = { ...item.command, command: EXECUTE_IN_PROJECT, arguments: args };
    }
  }

  // The default working directory is the workspace, where a program could pick up its files.
  const executable = { command, args: ["lsp"], options: { cwd: host.workingDirectory } };
  const client: LanguageClient = new CommandlessClient("tallow", "Tallow", executable, {
    outputChannel: host.log,
    workspaceFolder: { ...server.folder, uri: server.root },
    documentSelector: DOCUMENTS.map((pattern) => ({
      scheme: "file",
      pattern: { baseUri, pattern },
    })),
    middleware: {
      async provideCodeLenses(document, token, next) {
        const lenses = await next(document, token);
        lenses?.forEach(address);
        return lenses;
      },
      async provideCodeActions(document, range, context, token, next) {
        const actions = await next(document, range, context, token);
        return actions?.map((each) => {
          const action = isCommand(each) ? { title: each.title, command: each } : each;
          address(action);
          return action;
        });
      },
    },
  });
  return client;
}

function isCommand(item: vscode.Command | vscode.CodeAction): item is vscode.Command {
  return typeof item.command === "string";
}

/** Leaves registering commands to the extension, so that they also answer while no server runs. */
class CommandlessClient extends LanguageClient {
  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { tallowDiffs: true, tallowCockpit: true };
  }

  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    const method = "registrationType" in feature && feature.registrationType.method;
    if (method !== ExecuteCommandRequest.method) {
      super.registerFeature(feature);
    }
  }
}
