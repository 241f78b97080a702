/** What the server sends for the cockpit to draw. Every string in it is plain text. */

/** The result of a request, or why there is none. */
export type Answer<Result> = Partial<Result> & { problem?: string };

export interface Action {
  title: string;
  command: string;
  argument: object;
}

/** A row of the answer to `tallow/overview`. */
export interface Row {
  id: string;
  label: string;
  description: string;
  tooltip: string;
  mark: string;
  actions: Action[];
  click: Action | null;
  children: Row[];
  expanded: boolean;
  run: string | null;
  hasStories: boolean;
}

/** An entry of the answer to `tallow/menu`. */
export interface Choice extends Action {
  group: string;
  about: string;
}

/** The `tallow/ask` notification. */
export interface Question {
  story: string;
  title: string;
  question: string;
}

/** The `tallow/showText` notification. Passing its address to `tallow/text` gets the text. */
export interface TextToShow {
  name: string;
  address: { kind: "log" | "diff" | "details" };
}

/** The answer to `tallow/spend`. */
export interface Spend {
  runs: { id: string; label: string }[];
  run: RunSpend | null;
  days: Bars;
  totals: Figure[];
  agents: Bars;
  models: Bars;
  /** The day's budgets and the subscriptions' windows. A share of null is not known. */
  budgets: { text: string; share: number | null }[];
  /** How far the agents' logs have been read, or nothing once they all are. */
  progress: string;
  /** What is not counted, and why. */
  gaps: string[];
  nights: NightScores[];
}

export type Figure = [value: string, caption: string];

export interface RunSpend {
  id: string;
  isNight: boolean;
  isUnknown: boolean;
  figures: Figure[];
  cap: number;
  limit: string;
  points: [epochSeconds: number, weightedTokens: number][];
  stories: Bars;
}

export interface Bars {
  labels: string[];
  series: { name: string; tokens: number[]; usd: (number | null)[] }[];
  unpriced: string;
}

export interface NightScores {
  night: number;
  before: number | null;
  after: number | null;
  test: number | null;
}
