import * as vscode from "vscode";
import { request } from "./cockpit/request";
import type { Server } from "./server";

export const PROPOSAL_SCHEME = "tallow-proposal";
const NO_FILE = "no-file";

/** One file of the `tallow/showDiffs` notification. */
export interface Diff {
  id: number;
  run: string;
  name: string;
  uri: string;
  exists: boolean;
  proposed: string;
}

type ShownProposal = Pick<Diff, "id" | "run" | "name"> & { root: string; file?: string };

/** Shows a proposal as diffs of today's files against what adopting it would make of them. */
export class Proposals implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  private readonly subscriptions = [
    vscode.workspace.onDidChangeTextDocument(({ document }) => this.follow(document)),
    vscode.workspace.onDidOpenTextDocument((document) => this.follow(document)),
  ];

  constructor(private readonly serverAt: (root: vscode.Uri) => Server | undefined) {}

  /** Asks the server each time, so that the diff follows edits to the file. */
  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const shown = proposalAt(uri);
    const server = shown && this.serverAt(vscode.Uri.parse(shown.root));
    if (!server || uri.fragment === NO_FILE) {
      return "";
    }
    const file = vscode.workspace.textDocuments.find((each) => `${each.uri}` === shown.file);
    const params = { id: shown.id, text: file?.getText() };
    const answer = await request<{ proposed: string }>(server, "tallow/proposed", params);
    return answer.proposed ?? `${answer.problem}\n${params.text ?? ""}`;
  }

  async show(diffs: Diff[], server: Server): Promise<void> {
    const { root } = server;
    for (const { id, run, name, uri, exists } of diffs) {
      const file = vscode.Uri.parse(uri);
      const query = JSON.stringify({ id, run, name, root: `${root}`, file: `${file}` });
      const after = file.with({ scheme: PROPOSAL_SCHEME, query });
      const before = exists ? file : after.with({ fragment: NO_FILE });
      this.changes.fire(after);
      const title = server.titled(`${name} (today ↔ proposed)`);
      await vscode.commands.executeCommand("vscode.diff", before, after, title, { preview: false });
    }
  }

  dispose(): void {
    vscode.Disposable.from(this.changes, ...this.subscriptions).dispose();
  }

  /** Closes a project's diffs whose proposals were adopted or discarded, in any window. */
  closeAllBut(pendingIds: number[], root: vscode.Uri): void {
    for (const tab of vscode.window.tabGroups.all.flatMap((group) => group.tabs)) {
      const shown = tab.input instanceof vscode.TabInputTextDiff && proposalAt(tab.input.modified);
      if (shown && shown.root === root.toString() && !pendingIds.includes(shown.id)) {
        void vscode.window.tabGroups.close(tab);
      }
    }
  }

  private follow(file: vscode.TextDocument): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (proposalAt(uri)?.file === `${file.uri}`) {
        this.changes.fire(uri);
      }
    }
  }
}

/** Returns a command's project and arguments if it came from a button in a diff's title bar. */
export function clickedProposal(args: unknown[]): { root: string; args: unknown[] } | undefined {
  const shown = args[0] instanceof vscode.Uri ? proposalAt(args[0]) : undefined;
  return shown && { root: shown.root, args: [{ run: shown.run, skills: [shown.name] }] };
}

function proposalAt(uri: vscode.Uri): ShownProposal | undefined {
  return uri.scheme === PROPOSAL_SCHEME ? JSON.parse(uri.query) : undefined;
}
