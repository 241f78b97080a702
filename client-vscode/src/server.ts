import * as vscode from "vscode";
import { ExecuteCommandRequest, type LanguageClient, State } from "vscode-languageclient/node";
import { createClient } from "./client";
import type { Question, TextToShow } from "./cockpit/wire";
import type { Diff } from "./proposals";
import type { Status } from "./status";

const NOT_RUNNING: Status = {
  text: "Tallow: server not running",
  tooltip: "Click to see its log, or to restart it.",
  severity: "error",
};

/** What the servers of one window share. */
export interface ServerHost {
  /** Undefined when there is none, which the user has then been told. */
  findExecutable(): Promise<string | undefined>;
  showDiffs(diffs: Diff[], server: Server): Promise<void>;
  showText(text: TextToShow, server: Server): Promise<void>;
  ask(question: Question, server: Server): Promise<void>;
  workingDirectory: string;
  log: vscode.LogOutputChannel;
}

/** One project's `tallow lsp`. Starts and stops wait their turn, so that two never race. */
export class Server {
  /** The latest `tallow/status`. */
  status: Status | undefined;
  /** False while the project has had nothing for Tallow, and nobody has asked for it. */
  isWanted = false;

  private isDisposed = false;
  private client: LanguageClient | undefined;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly statuses = new vscode.EventEmitter<Status>();
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onStatus = this.statuses.event;
  readonly onChanged = this.changes.event;

  constructor(
    readonly folder: vscode.WorkspaceFolder,
    readonly root: vscode.Uri,
    private readonly host: ServerHost,
  ) {}

  /** Starts a server that was never wanted before. Undefined means that it is not running. */
  async request<Result>(method: string, params: object = {}): Promise<Result | undefined> {
    await (this.isWanted ? this.queue : this.start());
    return this.client?.isRunning() ? this.client.sendRequest<Result>(method, params) : undefined;
  }

  /** Sends a command, first trying once more to start a server that is not running. */
  async execute(command: string, args: unknown[] = []): Promise<void> {
    await this.start();
    await this.request(ExecuteCommandRequest.method, { command, arguments: args });
  }

  start(): Promise<void> {
    this.isWanted = true;
    return this.inTurn(async () => {
      if (!this.client?.isRunning()) {
        await this.replaceClient();
      }
    });
  }

  restart(): Promise<void> {
    this.isWanted = true;
    return this.inTurn(() => this.replaceClient());
  }

  dispose(): Promise<void> {
    this.isDisposed = true;
    this.statuses.dispose();
    this.changes.dispose();
    return this.inTurn(() => this.stopClient());
  }

  private inTurn(step: () => Promise<void>): Promise<void> {
    const done = this.queue.then(step).catch((error) => this.host.log.error(error));
    this.queue = done;
    return done;
  }

  private async replaceClient(): Promise<void> {
    await this.stopClient();
    const command = await this.host.findExecutable();
    if (!command || this.isDisposed) {
      this.report(NOT_RUNNING);
      return;
    }
    const client = createClient(command, this, this.host);
    client.onNotification("tallow/status", (status: Status) => this.report(status));
    client.onNotification("tallow/changed", () => this.changes.fire());
    client.onNotification("tallow/showDiffs", ({ diffs }: { diffs: Diff[] }) =>
      this.host.showDiffs(diffs, this),
    );
    client.onNotification("tallow/showText", (text: TextToShow) => this.host.showText(text, this));
    client.onNotification("tallow/ask", (question: Question) => this.host.ask(question, this));
    client.onDidChangeState(({ newState }) => {
      if (client === this.client && [State.Stopped, State.StartFailed].includes(newState)) {
        this.report(NOT_RUNNING);
      }
    });
    this.client = client;
    await client.start();
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // Stopping fails when the server is dead or stuck, and neither may hold up the next start.
    await client?.dispose().catch((error) => this.host.log.warn(String(error)));
  }

  private report(status: Status): void {
    this.status = status;
    this.statuses.fire(status);
  }
}
