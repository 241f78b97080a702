import * as vscode from "vscode";

export const PROPOSAL_SCHEME = "tallow-proposal";

/** One file of the `tallow/showDiffs` notification. */
export interface Diff {
  id: number;
  run: string;
  name: string;
  uri: string;
  exists: boolean;
  proposed: string;
}

type ShownProposal = Pick<Diff, "id" | "run" | "name"> & { root: string };

/** Shows a proposal as diffs of today's files against what adopting it would write. */
export class Proposals implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "";
  }

  async show(diffs: Diff[], root: vscode.Uri): Promise<void> {
    for (const { id, run, name, uri, exists, proposed } of diffs) {
      const file = vscode.Uri.parse(uri);
      const query = JSON.stringify({ id, run, name, root: root.toString() });
      const after = file.with({ scheme: PROPOSAL_SCHEME, query });
      const before = exists ? file : after.with({ fragment: "no-file" });
      this.texts.set(after.toString(), proposed);
      this.changes.fire(after);
      const title = `${name} (today ↔ proposed)`;
      await vscode.commands.executeCommand("vscode.diff", before, after, title, { preview: false });
    }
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
}

/** Returns a command's project and arguments if it came from a button in a diff's title bar. */
export function clickedProposal(args: unknown[]): { root: string; args: unknown[] } | undefined {
  const shown = args[0] instanceof vscode.Uri ? proposalAt(args[0]) : undefined;
  return shown && { root: shown.root, args: [{ run: shown.run, skills: [shown.name] }] };
}

function proposalAt(uri: vscode.Uri): ShownProposal | undefined {
  return uri.scheme === PROPOSAL_SCHEME ? JSON.parse(uri.query) : undefined;
}
