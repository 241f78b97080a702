import type * as vscode from "vscode";
import {
  type DynamicFeature,
  ExecuteCommandRequest,
  type InitializeParams,
  LanguageClient,
  State,
  type StaticFeature,
} from "vscode-languageclient/node";
import { findExecutable } from "./executable";
import type { Diff, Proposals } from "./proposals";
import type { Status, StatusItem } from "./status";

const NOT_RUNNING: Status = {
  text: "Tallow: server not running",
  tooltip: "Click to see its log, or to restart it.",
  severity: "error",
};

/** The `tallow lsp` process. Starts and stops wait their turn, so that two never race. */
export class Server {
  private client: LanguageClient | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly workingDirectory: string,
    private readonly status: StatusItem,
    private readonly proposals: Proposals,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  restart(): Promise<void> {
    return this.inTurn(() => this.replaceClient());
  }

  stop(): Promise<void> {
    return this.inTurn(() => this.stopClient());
  }

  /** Sends a command, first trying once more to start a server that is not running. */
  async execute(command: string, args: unknown[]): Promise<void> {
    await this.inTurn(async () => {
      if (!this.client?.isRunning()) {
        await this.replaceClient();
      }
    });
    if (this.client?.isRunning()) {
      await this.client.sendRequest(ExecuteCommandRequest.type, { command, arguments: args });
    }
  }

  private inTurn(step: () => Promise<void>): Promise<void> {
    const done = this.queue.then(step).catch((error) => this.log.error(error));
    this.queue = done;
    return done;
  }

  private async replaceClient(): Promise<void> {
    await this.stopClient();
    const command = await findExecutable();
    if (!command) {
      this.status.show(NOT_RUNNING);
      return;
    }
    // The default working directory is the workspace, where a program could pick up its files.
    const executable = { command, args: ["lsp"], options: { cwd: this.workingDirectory } };
    const client = new CommandlessClient("tallow", "Tallow", executable, {
      outputChannel: this.log,
    });
    client.onNotification("tallow/status", (status: Status) => {
      this.status.show(status);
      this.proposals.keepOnly(status.proposals ?? []);
    });
    client.onNotification("tallow/showDiffs", ({ diffs }: { diffs: Diff[] }) =>
      this.proposals.show(diffs),
    );
    client.onDidChangeState(({ newState }) => {
      if (client === this.client && [State.Stopped, State.StartFailed].includes(newState)) {
        this.status.show(NOT_RUNNING);
      }
    });
    this.client = client;
    await client.start();
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // Stopping fails when the server is dead or stuck, and neither may hold up the next start.
    await client?.dispose().catch((error) => this.log.warn(String(error)));
  }
}

/** Leaves registering commands to the extension, so that they also answer while no server runs. */
class CommandlessClient extends LanguageClient {
  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { tallowDiffs: true };
  }

  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    const method = "registrationType" in feature && feature.registrationType.method;
    if (method !== ExecuteCommandRequest.method) {
      super.registerFeature(feature);
    }
  }
}
