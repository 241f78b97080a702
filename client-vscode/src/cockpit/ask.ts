import * as vscode from "vscode";
import { escapeIcons } from "../plain-text";
import type { Server } from "../server";
import type { Question } from "./wire";

/** Asks the user a story's question, in a box that stays open while they look something up. */
export async function ask({ story, title, question }: Question, server: Server): Promise<void> {
  const text = await vscode.window.showInputBox({
    title: server.titled(`Answer ${title}`),
    prompt: escapeIcons(question),
    placeHolder: "Your answer reaches the story's next session",
    ignoreFocusOut: true,
  });
  if (text?.trim()) {
    await server.execute("tallow.answer", [{ story, text }]);
  }
}
