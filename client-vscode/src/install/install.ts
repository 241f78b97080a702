import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readlink, rm, stat, symlink } from "node:fs/promises";
import { basename, join } from "node:path";
import { fillEnvironment, type Progress } from "./environment";

const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;

/**
 * The server that the extension carries, in a Python environment named after its contents.
 *
 * Each attempt fills a folder of its own, and the first to finish links the name to it. So windows
 * need no lock, a killed attempt is never used, and an upgrade leaves a live run's files alone.
 */
export class Installation {
  private readonly wheel: string;
  private readonly requirements: string;
  private readonly link: string;

  constructor(
    bundle: string,
    private readonly storage: string,
  ) {
    this.wheel = join(bundle, readdirSync(bundle).find((name) => name.endsWith(".whl")) ?? "");
    this.requirements = join(bundle, "requirements.txt");
    const hash = createHash("sha256")
      .update(new Uint8Array(readFileSync(this.wheel)))
      .update(new Uint8Array(readFileSync(this.requirements)));
    this.link = join(storage, hash.digest("hex").slice(0, 12));
  }

  get executable(): string {
    return join(this.link, "bin", "tallow");
  }

  /** Whether the server can run. It cannot once the Python that it was made from is removed. */
  get isReady(): boolean {
    return existsSync(this.executable) && existsSync(join(this.link, "bin", "python"));
  }

  async install(progress: Progress): Promise<void> {
    await mkdir(this.storage, { recursive: true });
    await this.removeUnfinished();
    if (lstatSync(this.link, { throwIfNoEntry: false }) && !this.isReady) {
      await rm(this.link, { force: true });
    }
    const attempt = await mkdtemp(`${this.link}-`);
    try {
      await fillEnvironment(attempt, this.requirements, this.wheel, progress);
      await symlink(basename(attempt), this.link);
    } catch (error) {
      await rm(attempt, { recursive: true, force: true });
      if (!this.isReady) {
        throw error;
      }
    }
  }

  /** Removes old attempts that never finished. A recent one may be under way in another window. */
  private async removeUnfinished(): Promise<void> {
    for (const name of await readdir(this.storage)) {
      const attempt = join(this.storage, name);
      const link = join(this.storage, name.replace(/-.*/, ""));
      if (attempt !== link && (await readlink(link).catch(() => "")) !== name) {
        const modifiedMs = (await stat(attempt).catch(() => undefined))?.mtimeMs ?? Date.now();
        if (Date.now() - modifiedMs > ABANDONED_AFTER_MS) {
          await rm(attempt, { recursive: true, force: true });
        }
      }
    }
  }
}
