import which from "which";
import { run } from "../process";

export const OLDEST_PYTHON = "3.11";

export interface Python {
  path: string;
  version: string;
  isRecent: boolean;
  hasVenv: boolean;
}

const NAMES = ["python3", "python3.14", "python3.13", "python3.12", "python3.11", "python"];
// The real path names the minor version, so a system upgrade breaks the environment visibly.
// Debian ships venv, and leaves out the ensurepip that it needs.
const DESCRIBE = `
import json, os, sys
from importlib.util import find_spec
print(json.dumps({
    "path": os.path.realpath(sys.executable),
    "version": "%d.%d" % sys.version_info[:2],
    "isRecent": sys.version_info >= (${OLDEST_PYTHON.replace(".", ", ")}),
    "hasVenv": bool(find_spec("venv") and find_spec("ensurepip")),
}))`;

/** Returns the working Pythons on PATH, stopping at the first that is recent and has venv. */
export async function findPythons(cwd: string): Promise<Python[]> {
  const found: Python[] = [];
  for (const name of NAMES) {
    for (const program of (await which(name, { all: true, nothrow: true })) ?? []) {
      const { succeeded, stdout } = await run(program, ["-I", "-c", DESCRIBE], cwd);
      if (succeeded) {
        const python: Python = JSON.parse(stdout);
        found.push(python);
        if (python.isRecent && python.hasVenv) {
          return found;
        }
      }
    }
  }
  return found;
}
