import { execFile } from "node:child_process";

export interface Outcome {
  succeeded: boolean;
  stdout: string;
  stderr: string;
}

const MAX_OUTPUT_BYTES = 64 << 20;

/** Runs a program to its end, with no shell and no input. It never throws. */
export function run(
  program: string,
  args: string[],
  cwd: string,
  variables = {},
): Promise<Outcome> {
  const options = { cwd, env: { ...process.env, ...variables }, maxBuffer: MAX_OUTPUT_BYTES };
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, out, err) =>
      resolve({
        succeeded: !error,
        stdout: out,
        stderr: error && !out && !err ? error.message : err,
      }),
    );
    child.stdin?.end();
  });
}

/** What `tallow` refused with. `commands` has those that the text names, by their titles. */
export interface Refusal {
  text: string;
  commands: Record<string, string>;
}

/** Returns the refusal in a command's error output. A crash or an older `tallow` has plain text. */
export function refusalIn(stderr: string): Refusal {
  try {
    const { text, commands } = JSON.parse(stderr.trim().split("\n").at(-1) ?? "");
    if (typeof text === "string" && commands) {
      return { text, commands };
    }
  } catch {
    // It is not JSON.
  }
  return { text: stderr, commands: {} };
}
