import { execFile } from "node:child_process";

export interface Outcome {
  succeeded: boolean;
  stdout: string;
  stderr: string;
}

const MAX_OUTPUT_BYTES = 64 << 20;

/** Runs a program to its end, with no shell and no input. It never throws. */
export function run(program: string, args: string[], cwd: string): Promise<Outcome> {
  return new Promise((resolve) => {
    const child = execFile(program, args, { cwd, maxBuffer: MAX_OUTPUT_BYTES }, (error, out, err) =>
      resolve({
        succeeded: !error,
        stdout: out,
        stderr: error && !out && !err ? error.message : err,
      }),
    );
    child.stdin?.end();
  });
}
