import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type * as vscode from "vscode";
import { type Client, Server, type Status } from "../src/server";

/** A language client without a process. It answers a request with the request's method. */
class ScriptedClient implements Client {
  private running = false;

  constructor(
    private readonly name: string,
    private readonly rig: ServerRig,
  ) {}

  async start(): Promise<void> {
    await this.step("start");
    this.running = true;
  }

  async dispose(): Promise<void> {
    this.running = false;
    this.rig.server.reportStopped(this);
    await this.step("stop");
  }

  isRunning(): boolean {
    return this.running;
  }

  async sendRequest<Result>(method: string, params: object): Promise<Result> {
    await this.step("request", ` ${method} ${JSON.stringify(params)}`);
    return { method } as Result;
  }

  crash(): void {
    this.running = false;
    this.rig.server.reportStopped(this);
  }

  /** Takes a turn of the event loop, so that steps which are not queued would overlap. */
  private async step(kind: string, detail = ""): Promise<void> {
    await new Promise(setImmediate);
    if (this.rig.failing === kind) {
      throw new Error(`cannot ${kind}`);
    }
    this.rig.steps.push(`${kind} ${this.name}${detail}`);
  }
}

/** A real `Server` with scripted clients, and a record of all that it did. */
export class ServerRig {
  executable: string | undefined = "/bin/tallow";
  failing: "start" | "stop" | "request" | undefined;
  readonly clients: ScriptedClient[] = [];
  readonly steps: string[] = [];
  readonly logged: string[] = [];
  readonly reported: string[] = [];
  readonly server: Server;

  constructor(name = "shop") {
    const log = (message: unknown) => this.logged.push(String(message));
    const root = { path: `/${name}` } as vscode.Uri;
    this.server = new Server(
      { name, uri: root, index: 0 },
      root,
      {
        findExecutable: async () => this.executable,
        createClient: () => {
          const client = new ScriptedClient(`#${this.clients.length + 1}`, this);
          this.clients.push(client);
          return client;
        },
        log: { warn: log, error: log },
      },
      {
        onStatus: ({ text }) => this.reported.push(text),
        onChanged: () => this.reported.push("changed"),
      },
    );
  }
}

export function serverNamed(
  name: string,
  text = "",
  severity: Status["severity"] = "info",
): Server {
  const { server } = new ServerRig(name);
  server.label = name;
  server.reportStatus({ text, severity, tooltip: `About ${name}` });
  return server;
}

export function scratchFolder(context: { after(cleanUp: () => void): void }): string {
  const folder = mkdtempSync(join(tmpdir(), "tallow-test-"));
  context.after(() => rmSync(folder, { recursive: true }));
  return folder;
}
