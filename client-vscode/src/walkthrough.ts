import * as vscode from "vscode";

const WALKTHROUGH = "tallow.tallow#start";
const CONTEXTS = { project: "tallow.hasSetUp", demo: "tallow.hasMadeDemo" };

export async function openWalkthrough(): Promise<void> {
  await vscode.commands.executeCommand("workbench.action.openWalkthrough", WALKTHROUGH);
}

/** Ticks a step, whether or not the walkthrough has been opened. */
export async function tick(step: keyof typeof CONTEXTS): Promise<void> {
  await vscode.commands.executeCommand("setContext", CONTEXTS[step], true);
  try {
    // VS Code misses a context that is set before it has loaded the walkthrough.
    await vscode.commands.executeCommand("welcome.markStepComplete", `${WALKTHROUGH}#${step}`);
  } catch {
    // It then saves the tick, and throws since it does not know the step yet.
  }
}
