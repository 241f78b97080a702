import * as vscode from "vscode";
import type { Action } from "./cockpit/wire";
import { breakLinks, escapeIcons } from "./plain-text";
import type { Server } from "./server";

/** The `tallow/dialog` notification. Each answer is a command for the server. */
export interface Dialog {
  kind: "pick" | "input" | "confirm" | "progress";
  title: string;
  text: string;
  options: (Action & { about?: string; detail?: string })[];
  member?: string;
  value?: string;
  problem?: string;
  save?: string[];
}

interface ShownProgress {
  report?: (message: string) => void;
  end?: () => void;
}

const progressOf = new WeakMap<Server, ShownProgress>();

export async function showDialog(dialog: Dialog, server: Server): Promise<void> {
  if (dialog.kind === "progress") {
    return showProgress(dialog, server);
  }
  const answer = await { pick, input, confirm }[dialog.kind]({
    ...dialog,
    title: server.titled(dialog.title),
  });
  await (answer && server.execute(answer.command, [answer.argument]));
}

/** Answers `tallow/unsaved`. */
export function unsavedFiles(): string[] {
  const dirty = vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty);
  return dirty.map(({ uri }) => uri.toString());
}

/** Takes away the progress of a server that has stopped. */
export function endProgress(server: Server): void {
  progressOf.get(server)?.end?.();
  progressOf.delete(server);
}

async function pick({ title, text, options }: Dialog): Promise<Action | undefined> {
  const items = options.map((action) => ({
    label: escapeIcons(action.title),
    description: escapeIcons(action.about ?? ""),
    detail: escapeIcons(action.detail ?? ""),
    action,
  }));
  return (await vscode.window.showQuickPick(items, { title, placeHolder: text }))?.action;
}

async function input(dialog: Dialog): Promise<Action | undefined> {
  const { title, text, value, problem, member = "", options } = dialog;
  const box = vscode.window.createInputBox();
  Object.assign(box, { title, value, prompt: plain(text), ignoreFocusOut: true });
  box.validationMessage = problem ? plain(problem) : undefined;
  const typed = await new Promise<string | undefined>((resolve) => {
    box.onDidChangeValue(() => {
      box.validationMessage = undefined;
    });
    box.onDidAccept(() => resolve(box.value));
    box.onDidHide(() => resolve(undefined));
    box.show();
  });
  box.dispose();
  const [action] = options;
  return action && typed !== undefined
    ? { ...action, argument: { ...action.argument, [member]: typed.trim() } }
    : undefined;
}

async function confirm({ title, text, options, save = [] }: Dialog): Promise<Action | undefined> {
  const answer = await vscode.window.showInformationMessage(
    breakLinks(title),
    { modal: true, detail: breakLinks(text) },
    ...options,
  );
  const toSave = vscode.workspace.textDocuments.filter(({ uri }) => save.includes(`${uri}`));
  for (const document of answer ? toSave : []) {
    if (document.isDirty && !(await document.save())) {
      return undefined; // VS Code says why.
    }
  }
  return answer;
}

function showProgress({ title, text, options: [stop] }: Dialog, server: Server): void {
  if (!text) {
    endProgress(server);
    return;
  }
  if (!progressOf.has(server)) {
    const shown: ShownProgress = {};
    const ended = new Promise<void>((resolve) => {
      shown.end = resolve;
    });
    progressOf.set(server, shown);
    const where = {
      location: vscode.ProgressLocation.Notification,
      title: breakLinks(server.named(title)),
      cancellable: true,
    };
    void vscode.window.withProgress(where, (progress, token) => {
      shown.report = (message) => progress.report({ message });
      token.onCancellationRequested(() => stop && server.execute(stop.command, [stop.argument]));
      return ended;
    });
  }
  progressOf.get(server)?.report?.(text);
}

function plain(text: string): string {
  return escapeIcons(breakLinks(text));
}
