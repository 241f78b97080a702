import type { Server } from "../server";
import type { Answer } from "./wire";

/** Never fails, since the cockpit shows a problem in place of what it asked for. */
export async function request<Result>(
  server: Server,
  method: string,
  params: object = {},
): Promise<Answer<Result>> {
  const failed = (problem: string) => ({ problem }) as Answer<Result>;
  try {
    const answer = await server.request<Answer<Result>>(method, params);
    return answer ?? failed("Tallow's server is not running.");
  } catch (error) {
    return failed(`Tallow's server could not answer. ${error}`);
  }
}

/** Does a piece of work soon after it is asked for, never twice at once and never in a burst. */
export class Soon {
  private isWanted = false;
  private isBusy = false;

  constructor(
    private readonly work: () => Promise<void>,
    private readonly restMs: () => number,
  ) {}

  async ask(): Promise<void> {
    this.isWanted = true;
    if (this.isBusy) {
      return;
    }
    this.isBusy = true;
    try {
      while (this.isWanted) {
        this.isWanted = false;
        await this.work();
        await new Promise((resolve) => setTimeout(resolve, this.restMs()));
      }
    } finally {
      this.isBusy = false;
    }
  }
}
