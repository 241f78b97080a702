import { homedir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import which from "which";
import { Installation } from "./install/install";
import { showError } from "./messages";

const RETRY = "Retry";
const SHOW_LOG = "Show Log";
const OPEN_SETTINGS = "Open Settings";

/** The `tallow` program: the one named in the settings, or else the extension's own. */
export class Executable {
  private finding: Promise<string | undefined> | undefined;
  private afterRetry: (() => unknown) | undefined;
  private readonly recoveries = new vscode.EventEmitter<void>();
  /** Fires when the user clicks Retry and the program is then found. */
  readonly onDidRecover = this.recoveries.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /**
   * Returns the program's path, installing it if need be. If there is none, this tells the user
   * why and returns undefined. Calls that overlap share one attempt and one message.
   */
  find(afterRetry?: () => unknown): Promise<string | undefined> {
    this.afterRetry = afterRetry;
    this.finding ??= this.locate().finally(() => {
      this.finding = undefined;
    });
    return this.finding;
  }

  private async locate(): Promise<string | undefined> {
    const setting = vscode.workspace.getConfiguration("tallow").get("serverPath", "").trim();
    if (setting) {
      const found = await which(setting.replace(/^~(?=[/\\])/, homedir), { nothrow: true });
      if (!found) {
        const message = `tallow.serverPath is "${setting}", which is not an executable file.`;
        void this.offerRetry(message, OPEN_SETTINGS);
      }
      return found ?? undefined;
    }
    if (process.platform === "win32") {
      void showError("Tallow does not run on Windows itself. Open the folder in WSL.");
      return undefined;
    }
    try {
      return await this.installed();
    } catch (error) {
      const reason = error instanceof Error ? error.message : String(error);
      this.log.error(reason);
      void this.offerRetry(`Tallow could not install its server. ${reason}`, SHOW_LOG);
      return undefined;
    }
  }

  private async installed(): Promise<string> {
    const installation = new Installation(
      this.context.asAbsolutePath("dist/server"),
      join(this.context.globalStorageUri.fsPath, "servers"),
    );
    if (!installation.isReady) {
      const options = {
        location: vscode.ProgressLocation.Notification,
        title: "Setting up Tallow",
      };
      await vscode.window.withProgress(options, (progress) =>
        installation.install({
          step: (message) => progress.report({ message: `${message}…` }),
          log: (output) => this.log.info(output),
        }),
      );
    }
    return installation.executable;
  }

  private async offerRetry(message: string, help: string): Promise<void> {
    const afterRetry = this.afterRetry;
    const choice = await showError(message, RETRY, help);
    if (choice === RETRY && (await this.find())) {
      this.recoveries.fire();
      afterRetry?.();
    } else if (choice === SHOW_LOG) {
      this.log.show();
    } else if (choice === OPEN_SETTINGS) {
      await vscode.commands.executeCommand("workbench.action.openSettings", "tallow.serverPath");
    }
  }
}
