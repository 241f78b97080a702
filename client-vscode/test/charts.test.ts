import assert from "node:assert/strict";
import { test } from "node:test";
import type { Bars, RunSpend } from "../src/cockpit/wire";
import type { Card } from "../webview/card";
import {
  cumulativeCard,
  daysCard,
  fitted,
  nightsCard,
  splitCard,
  storiesCard,
  whyNoCharts,
} from "../webview/charts";

// The cards read only the theme from the page.
const THEME: Record<string, string> = {
  "--vscode-charts-yellow": "yellow",
  "--vscode-charts-purple": "purple",
};
Object.assign(globalThis, {
  document: {},
  getComputedStyle: () => ({ getPropertyValue: (name: string) => THEME[name] ?? "grey" }),
});

const BARS: Bars = {
  labels: ["T001", "T002", "T003"],
  series: [
    { name: "develop", tokens: [1000, 0, 5], usd: [1.5, 0, null] },
    { name: "repair", tokens: [200, 0, 0], usd: [0.25, 0, 0] },
  ],
  unpriced: "local-model",
};

const NO_BARS: Bars = { ...BARS, series: [], unpriced: "" };

function runWith(members: Partial<RunSpend>): RunSpend {
  const run = {
    id: "a-run",
    isNight: false,
    isUnknown: false,
    figures: [],
    cap: 0,
    limit: "",
    points: [],
  };
  return { ...run, stories: BARS, ...members };
}

function labels({ chart }: Card) {
  return chart?.data.datasets.map(({ label }) => label);
}

test("with nothing to draw, a card has words and no chart", () => {
  const cards: [Card, RegExp][] = [
    [cumulativeCard(runWith({})), /No request has been counted/],
    [cumulativeCard(runWith({ isUnknown: true, points: [[1, 0]] })), /not known/],
    [storiesCard(runWith({ isUnknown: true, stories: NO_BARS }), "tokens"), /not known/],
    [nightsCard([]), /No night has been scored/],
  ];
  for (const [{ chart, empty }, words] of cards) {
    assert.equal(chart, undefined);
    assert.match(empty, words);
  }
});

test("cumulative spend has a line for the cap only if there is one", () => {
  const points: RunSpend["points"] = [[100, 1234]];
  const capped = cumulativeCard(runWith({ points, cap: 50_000, limit: "the run's cap" }));
  assert.deepEqual(labels(capped), ["Spent", "Cap of 50k"]);
  assert.equal(capped.note, "Weighted tokens, against the run's cap");
  assert.equal(capped.ariaText, "1,234 weighted tokens");
  assert.deepEqual(labels(cumulativeCard(runWith({ points }))), ["Spent"]);
});

test("time is counted from the first request in seconds, minutes or hours", () => {
  const secondPoint = (seconds: number) => {
    const points = [0, seconds].map((time): [number, number] => [1000 + time, 9]);
    return cumulativeCard(runWith({ points })).chart?.data.datasets[0]?.data[1];
  };
  assert.deepEqual(secondPoint(120), { x: 120, y: 9 });
  assert.deepEqual(secondPoint(600), { x: 10, y: 9 });
  assert.deepEqual(secondPoint(18_000), { x: 5, y: 9 });
});

test("a bar is the sum of its stages, and a stage has a fixed colour", () => {
  const card = storiesCard(runWith({}), "tokens");
  assert.equal(card.ariaText, "T001: 1,200 weighted; T003: 5 weighted");
  assert.deepEqual(labels(card), ["Develop", "Repair"]);
  assert.equal(card.chart?.data.datasets[1]?.backgroundColor, "yellow");
});

test("spend without a price is named, and is never drawn as zero dollars", () => {
  const partly = daysCard(BARS, "usd");
  assert.equal(partly.ariaText, "T001: $1.75");
  assert.match(partly.note, /Left out: local-model/);
  assert.doesNotMatch(daysCard(BARS, "tokens").note, /Left out/);

  const series = [{ name: "spend", tokens: [5], usd: [null] }];
  const wholly = daysCard({ ...BARS, series }, "usd");
  assert.equal(wholly.chart, undefined);
  assert.match(wholly.empty, /No price is known/);
});

test("nights leave out a score that none has, and keep a score of zero", () => {
  const card = nightsCard([
    { night: 1, before: 0.5, after: 0, test: null },
    { night: 2, before: 0.25, after: null, test: null },
  ]);
  assert.deepEqual(labels(card), ["Validation, before", "With the edits"]);
  assert.equal(card.ariaText, "night 1: 0%; night 2: 25%");
});

test("that nothing was spent is said only when everything has been counted", () => {
  const counted = { days: NO_BARS, progress: "", gaps: [] };
  assert.match(whyNoCharts(counted), /^No run, and no session .* in the last 3 days/);
  assert.match(whyNoCharts({ ...counted, progress: "Reading" }), /as the logs are read/);
  assert.match(whyNoCharts({ ...counted, gaps: ["A log"] }), /what was spent is not known/);
});

test("your own sessions keep their colour whether or not Tallow has run", () => {
  const series = [{ name: "Your own sessions", tokens: [5], usd: [1] }];
  const { chart } = splitCard("agent", { ...BARS, series }, "tokens");
  assert.equal(chart?.data.datasets[0]?.backgroundColor, "purple");
});

test("a label that does not fit loses its end, and never half a letter", () => {
  const within = (most: number) => (text: string) => [...text].length <= most;
  assert.equal(fitted("T001: Refunds", within(13)), "T001: Refunds");
  assert.equal(fitted("T001: Refunds", within(7)), "T001:…");
  assert.equal(fitted("🔥🔥🔥", within(0)), "🔥…");
});
