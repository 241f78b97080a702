import { dirname, join } from "node:path";
import which from "which";
import { run } from "../process";
import { findPythons, OLDEST_PYTHON, type Python } from "./python";

export interface Progress {
  step(message: string): void;
  log(output: string): void;
}

/** Makes a virtual environment in an empty folder. An error's message is meant for the user. */
export async function fillEnvironment(
  folder: string,
  requirements: string,
  wheel: string,
  progress: Progress,
): Promise<void> {
  // Nothing runs in the workspace, whose files could configure the installer or be imported by it.
  const cwd = dirname(folder);

  async function step(message: string, program: string, args: string[], advice = "") {
    progress.step(message);
    const { succeeded, stdout, stderr } = await run(program, args, cwd);
    progress.log(`${program} ${args.join(" ")}\n${stdout}${stderr}`);
    if (!succeeded) {
      throw new Error(`${message} failed: ${failureReason(stderr || stdout)}. ${advice}`);
    }
  }

  const uv = await which("uv", { nothrow: true });
  const pythons = await findPythons(cwd);
  const python = join(folder, "bin", "python");
  const making = "Making a Python environment";
  if (uv) {
    // Given only a version, uv looks among its own Pythons, or fetches one.
    const base = pythons.find((each) => each.isRecent)?.path ?? `>=${OLDEST_PYTHON}`;
    await step(making, uv, ["venv", "--no-project", "--python", base, folder]);
  } else {
    await step(making, choosePython(pythons).path, ["-I", "-m", "venv", folder]);
  }
  const install = uv
    ? ["pip", "install", "--python", python, "--compile-bytecode", "--no-deps"]
    : ["-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check", "--no-deps"];
  const locked = ["--require-hashes", "--only-binary", ":all:", "-r", requirements];
  const advice = "Check the network, and any proxy or package index that you have set.";
  await step("Downloading its libraries", uv ?? python, [...install, ...locked], advice);
  await step("Unpacking the server", uv ?? python, [...install, "--no-index", wheel]);
}

/** Returns the first Python that can make an environment, or throws advice for the user. */
export function choosePython(pythons: Python[]): Python {
  const recent = pythons.filter((each) => each.isRecent);
  const usable = recent.find((each) => each.hasVenv);
  if (usable) {
    return usable;
  }
  if (recent[0]) {
    throw new Error(
      `Python ${recent[0].version} is here without its venv module. ` +
        `Install that (python${recent[0].version}-venv on Debian and Ubuntu), or install uv.`,
    );
  }
  const found = pythons[0] ? `only ${pythons[0].version}` : "none";
  throw new Error(
    `It needs Python ${OLDEST_PYTHON} or later, and ${found} is on PATH. Install Python, or uv.`,
  );
}

/** Returns the last line that pip or uv marked as an error, or else the last line. */
export function failureReason(output: string): string {
  const lines = output.trim().split("\n");
  const mark = /^\s*(error:|×)\s*/i;
  const line = lines.findLast((each) => mark.test(each)) ?? lines.at(-1) ?? "";
  return line.replace(mark, "").replace(/[.:\s]+$/, "");
}
