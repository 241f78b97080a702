import type * as vscode from "vscode";

/** The `tallow/status` notification. Its text and tooltip are plain text. */
export interface Status {
  text: string;
  tooltip: string;
  severity: "info" | "warning" | "error";
  proposals?: number[];
}

const NOT_RUNNING: Status = {
  text: "Tallow: server not running",
  tooltip: "Click to see its log, or to restart it.",
  severity: "error",
};

/** The part of a language client that a server uses. Each client starts one process. */
export interface Client {
  start(): Promise<void>;
  dispose(): Promise<void>;
  isRunning(): boolean;
  sendRequest<Result>(method: string, params: object): Promise<Result>;
}

/** What the window provides to each of its servers. */
export interface ServerHost {
  /** Returns the `tallow` program, or undefined after telling the user why there is none. */
  findExecutable(): Promise<string | undefined>;
  createClient(command: string, server: Server): Client;
  log: Pick<vscode.LogOutputChannel, "warn" | "error">;
}

export interface ServerListener {
  onStatus(status: Status): void;
  onChanged(): void;
}

/** One project's `tallow lsp`. Starts and stops are queued, so that two never race. */
export class Server {
  /** The latest `tallow/status`. */
  status: Status | undefined;
  /** Whether it was ever asked to start. It stays true if the start fails. */
  isWanted = false;
  /** The project's name if the workspace has several, and otherwise nothing. */
  label = "";

  private isDisposed = false;
  private client: Client | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly folder: vscode.WorkspaceFolder,
    readonly root: vscode.Uri,
    private readonly host: ServerHost,
    private readonly listener: ServerListener,
  ) {}

  /** Returns the title of a tab, a picker or an output, which names the project if need be. */
  titled(title: string): string {
    return this.label ? `${title} (${this.label})` : title;
  }

  /** Returns a message that names the project if need be. It comes first, as the end may be cut. */
  named(message: string): string {
    return this.label ? `${this.label}: ${message}` : message;
  }

  /** Returns the answer, or undefined if the server is down. The first request starts it. */
  async request<Result>(method: string, params: object = {}): Promise<Result | undefined> {
    await (this.isWanted ? this.queue : this.start());
    return this.client?.isRunning() ? this.client.sendRequest<Result>(method, params) : undefined;
  }

  /** Sends a command, first trying once more to start a server that is not running. */
  async execute(command: string, args: unknown[] = []): Promise<void> {
    await this.start();
    await this.request("workspace/executeCommand", { command, arguments: args });
  }

  start(): Promise<void> {
    this.isWanted = true;
    return this.enqueue(async () => {
      if (!this.client?.isRunning()) {
        await this.replaceClient();
      }
    });
  }

  restart(): Promise<void> {
    this.isWanted = true;
    return this.enqueue(() => this.replaceClient());
  }

  dispose(): Promise<void> {
    this.isDisposed = true;
    return this.enqueue(() => this.stopClient());
  }

  reportStatus(status: Status): void {
    this.status = status;
    if (!this.isDisposed) {
      this.listener.onStatus(status);
    }
  }

  reportChanged(): void {
    if (!this.isDisposed) {
      this.listener.onChanged();
    }
  }

  /** Reports that the server is down, unless the client was stopped on purpose. */
  reportStopped(client: Client): void {
    if (client === this.client) {
      this.reportStatus(NOT_RUNNING);
    }
  }

  private enqueue(step: () => Promise<void>): Promise<void> {
    const done = this.queue.then(step).catch((error) => this.host.log.error(error));
    this.queue = done;
    return done;
  }

  private async replaceClient(): Promise<void> {
    await this.stopClient();
    const command = await this.host.findExecutable();
    if (!command || this.isDisposed) {
      this.reportStatus(NOT_RUNNING);
      return;
    }
    this.client = this.host.createClient(command, this);
    await this.client.start();
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // Stopping fails when the server is dead or stuck, and neither may hold up the next start.
    await client?.dispose().catch((error) => this.host.log.warn(String(error)));
  }
}
