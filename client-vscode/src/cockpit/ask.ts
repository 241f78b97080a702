import * as vscode from "vscode";
import type { Server } from "../server";
import { withoutIcons } from "./icons";
import type { Question } from "./wire";

/** Stays open while the user looks something up in the editor. */
export async function ask({ story, title, question }: Question, server: Server): Promise<void> {
  const text = await vscode.window.showInputBox({
    title: `Answer ${title}`,
    prompt: withoutIcons(question),
    placeHolder: "Your answer reaches the story's next session",
    ignoreFocusOut: true,
  });
  if (text?.trim()) {
    await server.execute("tallow.answer", [{ story, text }]);
  }
}
