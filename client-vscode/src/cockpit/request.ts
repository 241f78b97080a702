import type { Server } from "../server";
import type { Answer } from "./wire";

/** Returns the server's answer, or a `problem` to show in its place. It never throws. */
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

/** Runs a task when triggered, and then pauses. Triggers in the meantime cause one more run. */
export class Throttle {
  private isTriggered = false;
  private isBusy = false;

  constructor(
    private readonly task: () => Promise<void>,
    private readonly pauseMs: () => number,
  ) {}

  async trigger(): Promise<void> {
    this.isTriggered = true;
    if (this.isBusy) {
      return;
    }
    this.isBusy = true;
    try {
      while (this.isTriggered) {
        this.isTriggered = false;
        await this.task();
        await new Promise((resolve) => setTimeout(resolve, this.pauseMs()));
      }
    } finally {
      this.isBusy = false;
    }
  }
}
