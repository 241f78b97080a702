import * as vscode from "vscode";

/** The icon for each `mark` that the server puts on a row. */
const MARK_ICONS: Record<string, [icon: string, colour?: string]> = {
  running: ["play-circle", "charts.blue"],
  "usage-limit": ["watch", "charts.blue"],
  paused: ["debug-pause", "list.warningForeground"],
  interrupted: ["debug-disconnect", "list.warningForeground"],
  stopped: ["stop-circle"],
  failed: ["error", "list.errorForeground"],
  finished: ["pass"],
  unchanged: ["circle-slash"],
  done: ["check", "charts.green"],
  deferred: ["archive"],
  deferral: ["archive", "list.warningForeground"],
  alert: ["warning", "list.warningForeground"],
  note: ["info"],
  escalated: ["question", "list.warningForeground"],
  question: ["question", "list.warningForeground"],
  over: ["warning", "list.warningForeground"],
  proposal: ["lightbulb", "charts.blue"],
  schedule: ["calendar"],
  last: ["history"],
  subject: ["beaker"],
  budget: ["dashboard"],
  hooks: ["plug"],
  session: ["output"],
  project: ["root-folder"],
};

const COMMAND_ICONS: Record<string, string> = {
  "tallow.run": "play",
  "tallow.runNight": "sparkle",
  "tallow.sweep": "checklist",
  "tallow.chooseBacklog": "list-selection",
  "tallow.resume": "debug-continue",
  "tallow.stop": "debug-stop",
  "tallow.answer": "reply",
  "tallow.raiseBudget": "arrow-up",
  "tallow.showSession": "output",
  "tallow.showDiff": "diff",
  "tallow.restore": "desktop-download",
  "tallow.showDetails": "eye",
  "tallow.showWaiting": "list-tree",
  "tallow.openBacklog": "go-to-file",
  "tallow.dismiss": "close",
  "tallow.applySettings": "check",
  "tallow.retryPush": "repo-push",
  "tallow.showReport": "note",
  "tallow.reviewProposal": "diff",
  "tallow.adopt": "check",
  "tallow.discard": "trash",
  "tallow.undo": "discard",
  "tallow.trial": "beaker",
  "tallow.schedule": "calendar",
  "tallow.dayBudget": "dashboard",
};

export function markIcon(mark: string): vscode.ThemeIcon | undefined {
  const [icon, colour] = MARK_ICONS[mark] ?? [];
  const tint = colour ? new vscode.ThemeColor(colour) : undefined;
  return icon ? new vscode.ThemeIcon(icon, tint) : undefined;
}

export function commandIcon(command: string, colour?: string): vscode.ThemeIcon {
  const tint = colour ? new vscode.ThemeColor(colour) : undefined;
  return new vscode.ThemeIcon(COMMAND_ICONS[command] ?? "arrow-right", tint);
}
