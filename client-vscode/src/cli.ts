import { createHash } from "node:crypto";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import * as vscode from "vscode";
import type { Executable } from "./executable";
import { showError } from "./messages";
import { type Outcome, run } from "./process";
import type { Server } from "./server";
import type { Servers } from "./servers";

/** Registers the palette commands that run the `tallow` command line. */
export function registerCliCommands(
  context: vscode.ExtensionContext,
  executable: Executable,
  servers: Servers,
): vscode.Disposable {
  const output = vscode.window.createOutputChannel("Tallow Commands", "plaintext");

  /** Runs a command. If it gives only an error, this shows the error and returns undefined. */
  async function call(server: Server, args: string[]): Promise<Outcome | undefined> {
    const program = await executable.find();
    if (!program) {
      return undefined;
    }
    void server.start();
    const outcome = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: `tallow ${args[0]}` },
      () => run(program, args, server.root.fsPath),
    );
    if (!outcome.succeeded && (!outcome.stdout || args.includes("--json"))) {
      void showError(outcome.stderr);
      return undefined;
    }
    return outcome;
  }

  async function show(server: Server, args: string[], writtenFile?: string): Promise<void> {
    const outcome = await call(server, args);
    if (!outcome) {
      return;
    }
    output.replace(`tallow ${args.join(" ")}\n\n${outcome.stdout}${outcome.stderr}`);
    output.show(true);
    const file = writtenFile && vscode.Uri.joinPath(server.root, writtenFile);
    if (file && existsSync(file.fsPath)) {
      await vscode.window.showTextDocument(file);
    }
  }

  async function openTerminal(server: Server): Promise<void> {
    const program = await executable.find();
    if (program) {
      const folder = folderWithOnly(program, context.globalStorageUri.fsPath);
      const env = { PATH: `${folder}${delimiter}${process.env.PATH}` };
      vscode.window.createTerminal({ name: "Tallow", cwd: server.root, env }).show();
    }
  }

  const commands: Record<string, (server: Server) => Promise<void>> = {
    "tallow.init": (server) => show(server, ["init"], "tallow.toml"),
    "tallow.doctor": (server) => show(server, ["doctor"]),
    "tallow.usage": (server) => show(server, ["usage"]),
    "tallow.dryRun": (server) => show(server, ["run", "--dry-run"]),
    "tallow.harvest": (server) => show(server, ["harvest"], "tasks.json"),
    "tallow.openTerminal": openTerminal,
  };
  return vscode.Disposable.from(
    output,
    ...Object.entries(commands).map(([name, act]) =>
      vscode.commands.registerCommand(name, async () => {
        const server = await servers.pick();
        return server && act(server);
      }),
    ),
  );
}

/**
 * Returns a folder for PATH that holds only a link to the program. The program's own folder also
 * holds a `python` and a `pip`, which would hide the user's.
 */
function folderWithOnly(program: string, storage: string): string {
  const name = createHash("sha256").update(program).digest("hex").slice(0, 12);
  const folder = join(storage, "terminals", name);
  if (mkdirSync(folder, { recursive: true })) {
    symlinkSync(program, join(folder, "tallow"));
  }
  return folder;
}
