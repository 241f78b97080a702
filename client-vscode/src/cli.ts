import { createHash } from "node:crypto";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import * as vscode from "vscode";
import type { Executable } from "./executable";
import { showError } from "./messages";
import { refusalIn, run } from "./process";
import type { Server } from "./server";
import type { Servers } from "./servers";
import { tick } from "./walkthrough";

/** With this, `tallow` advises the editor's actions in place of its own commands. */
const FOR_EDITOR = { TALLOW_FOR_EDITOR: "1" };
const TASKS = "tasks.json";
const REPLACE = "Replace It";
const OPEN = "Open It";
const AGAIN = "Try Again";

/** Registers the palette commands that run the `tallow` command line. */
export function registerCliCommands(
  context: vscode.ExtensionContext,
  executable: Executable,
  servers: Servers,
): vscode.Disposable {
  const output = vscode.window.createOutputChannel("Tallow Commands", "plaintext");
  let shownFor: Server | undefined;

  /** Runs a command and shows what it prints, or else its error. Returns whether it succeeded. */
  async function show(server: Server, name: string, ...args: string[]): Promise<boolean> {
    const program = await executable.find();
    if (!program) {
      return false;
    }
    void server.start();
    const again = () => show(server, name, ...args);
    const title = server.titled(`Tallow: ${name}`);
    const { succeeded, stdout, stderr } = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title },
      () => run(program, args, server.root.fsPath, FOR_EDITOR),
    );
    if (!succeeded && !stdout) {
      void showRefusal(server, stderr, again);
    } else if (servers.all.includes(server)) {
      shownFor = server;
      output.replace(`${title}\n\n${stdout}${succeeded ? stderr : refusalIn(stderr).text}`);
      output.show(true);
    }
    return succeeded;
  }

  async function init(server: Server): Promise<void> {
    if (await show(server, "Init Project", "init")) {
      await tick("project");
      await vscode.window.showTextDocument(vscode.Uri.joinPath(server.root, "tallow.toml"));
    }
  }

  async function harvest(server: Server, name: string, ...args: string[]): Promise<void> {
    const file = vscode.Uri.joinPath(server.root, TASKS);
    const choice = existsSync(file.fsPath) ? await askToReplace(server) : "";
    if (choice === undefined) {
      return;
    }
    if (choice !== OPEN) {
      await show(server, name, "harvest", "--private", ...args, ...(choice ? ["--replace"] : []));
    }
    if (existsSync(file.fsPath)) {
      await vscode.window.showTextDocument(file);
    }
  }

  async function openTerminal(server: Server): Promise<void> {
    const program = await executable.find();
    if (program) {
      const folder = folderWithOnly(program, context.globalStorageUri.fsPath);
      const env = { PATH: `${folder}${delimiter}${process.env.PATH}` };
      vscode.window.createTerminal({ name: server.titled("Tallow"), cwd: server.root, env }).show();
    }
  }

  const commands: Record<string, (server: Server) => Promise<unknown>> = {
    "tallow.init": init,
    "tallow.doctor": (server) => show(server, "Doctor", "doctor"),
    "tallow.testNotice": (it) => show(it, "Send a Test Notice", "doctor", "--quick", "--notify"),
    "tallow.usage": (server) => show(server, "Show Usage", "usage"),
    "tallow.usageAll": (it) =>
      show(it, "Show Usage in All Projects", "usage", "--all", "--by", "project"),
    "tallow.updatePrices": (server) => show(server, "Update Prices", "prices", "--update"),
    "tallow.dryRun": (server) => show(server, "Dry Run", "run", "--dry-run"),
    "tallow.estimateNight": (server) => show(server, "Estimate Night", "night", "--estimate"),
    "tallow.harvest": (server) => harvest(server, "Harvest Tasks"),
    "tallow.harvestAll": (it) => harvest(it, "Harvest All Sessions", "--lookback-hours", "0"),
    "tallow.openTerminal": openTerminal,
  };
  return vscode.Disposable.from(
    output,
    servers.onDidRemove((server) => server === shownFor && output.clear()),
    ...Object.entries(commands).map(([name, act]) =>
      vscode.commands.registerCommand(name, async (root?: unknown) => {
        const server = await servers.at(root);
        return server && act(server);
      }),
    ),
  );
}

/** Shows a refusal. It always has a button, without which VS Code shows only its first words. */
async function showRefusal(server: Server, stderr: string, again: () => unknown): Promise<void> {
  const { text, commands } = refusalIn(stderr);
  const titles = Object.keys(commands);
  const title = await showError(server.named(text), ...(titles.length ? titles : [AGAIN]));
  await (title === AGAIN ? again() : title && runInProject(commands[title] ?? "", server));
}

/** Runs a command of the palette for one project, whichever editor is active. */
export async function runInProject(command: string, server: Server): Promise<void> {
  if (command.startsWith("tallow.")) {
    await vscode.commands.executeCommand(command, server.root.toString());
  }
}

function askToReplace(server: Server): Thenable<string | undefined> {
  const detail = "A harvest writes a new one, which needs your review. A copy of this one is kept.";
  const question = server.named(`${TASKS} exists already.`);
  return vscode.window.showWarningMessage(question, { modal: true, detail }, REPLACE, OPEN);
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
