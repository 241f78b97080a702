import type { Scale } from "chart.js";
import { color } from "chart.js/helpers";
import type { Bars, NightScores, RunSpend, Spend } from "../src/cockpit/wire";
import { type Card, FONT_PIXELS, themed } from "./card";

export type Unit = "tokens" | "usd";

const COLOURS = ["blue", "purple", "green", "yellow", "red"].map((name) => `charts-${name}`);
// The order is fixed, so that a stage keeps its colour from run to run.
const SERIES = ["develop", "review", "triage", "repair", "plan"];
const WHOSE = ["Tallow's runs", "Your own sessions"];
const MAX_LABEL_PIXELS = 180;
// Chart.js gives an axis under half of the width, and would cut off the start of a longer label.
const MAX_LABEL_SHARE = 0.4;
const UNKNOWN = "What was spent is not known, as the agent reported no usage.";

const format = (options: Intl.NumberFormatOptions) => {
  const numbers = new Intl.NumberFormat("en", options);
  return (value: unknown) => numbers.format(Number(value));
};
const compact = format({ notation: "compact", maximumSignificantDigits: 3 });
const short = (value: unknown) => compact(value).replace("K", "k");
const whole = format({ maximumFractionDigits: 0 });
const percent = format({ style: "percent" });
const dollars = format({ style: "currency", currency: "USD", maximumFractionDigits: 3 });
const rounded = format({ style: "currency", currency: "USD" });
const cents = (usd: unknown) => (usd && Number(usd) < 0.005 ? "under $0.01" : rounded(usd));
const UNITS = {
  tokens: { name: "Weighted tokens", tick: short, exact: (n: unknown) => `${whole(n)} weighted` },
  usd: { name: "Dollars, estimated at list prices", tick: dollars, exact: cents },
};

export function cumulativeCard(run: RunSpend): Card {
  const cap = run.cap ? `, against ${run.limit}` : "";
  const card = {
    title: "Cumulative spend",
    note: `Weighted tokens${cap}`,
    empty: run.isUnknown ? UNKNOWN : "No request has been counted yet.",
  };
  const [first, last] = [run.points[0], run.points.at(-1)];
  if (!first || !last?.[1]) {
    return card;
  }
  // The line runs a little past the last request, so that the last step can be seen.
  const spanSeconds = Math.max(last[0] - first[0], 1) * 1.04;
  const points: RunSpend["points"] = [...run.points, [first[0] + spanSeconds, last[1]]];
  const [size, unit] =
    spanSeconds > 10_800 ? [3600, "h"] : spanSeconds > 180 ? [60, "min"] : [1, "s"];
  const spent = {
    ...line("Spent", "charts-blue"),
    data: points.map(([time, y]) => ({ x: (time - first[0]) / size, y })),
    fill: { target: "origin", above: faint("charts-blue", 0.15) },
    stepped: true,
    pointRadius: 0,
  };
  const capLine = {
    ...line(`Cap of ${short(run.cap)}`, "charts-red"),
    data: [0, spanSeconds / size].map((x) => ({ x, y: run.cap })),
    borderDash: [5, 4],
    borderWidth: 1.5,
    pointRadius: 0,
  };
  const elapsed = (value: unknown) => `${short(value)} ${unit}`;
  const chart: Card["chart"] = {
    type: "line",
    data: { datasets: run.cap ? [spent, capLine] : [spent] },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: {
        x: { ...valueAxis(elapsed), max: spanSeconds / size, grid: { display: false } },
        y: { ...valueAxis(short), grace: "5%" },
      },
      plugins: {
        legend: { display: run.cap > 0 },
        tooltip: {
          callbacks: {
            title: ([point]) => `After ${elapsed(point?.parsed.x)}`,
            label: ({ parsed }) => UNITS.tokens.exact(parsed.y),
          },
        },
      },
    },
  };
  return { ...card, chart, ariaText: `${whole(last[1])} weighted tokens` };
}

export function storiesCard(run: RunSpend, unit: Unit): Card {
  const title = run.isNight ? "Cost by step" : "Cost by story and stage";
  const empty = run.isUnknown ? UNKNOWN : "No request has been counted yet.";
  return barsCard(title, empty, run.stories, unit, "y");
}

export function daysCard(days: Bars, unit: Unit): Card {
  return barsCard("Spend by day", "", days, unit, "x");
}

export function splitCard(what: "agent" | "model", bars: Bars, unit: Unit): Card {
  return barsCard(`Spend by ${what}`, "", bars, unit, "y");
}

/** Returns the words that stand in for the project's charts when no spend has been counted. */
export function whyNoCharts(spend: Pick<Spend, "days" | "progress" | "gaps">): string {
  const span = `in the last ${spend.days.labels.length} days`;
  if (spend.progress) {
    return "The charts appear as the logs are read.";
  }
  return spend.gaps.length
    ? `No spend could be counted ${span}, so what was spent is not known.`
    : `No run, and no session in your agents' logs, has spent in this project ${span}.`;
}

export function nightsCard(nights: NightScores[]): Card {
  const card = {
    title: "Held-out score by night",
    note: "Validation tasks decide the gate. Test tasks decide nothing",
    empty: "No night has been scored yet.",
  };
  if (!nights.length) {
    return card;
  }
  const datasets = [
    { ...line("Validation, before", "descriptionForeground"), data: nights.map((n) => n.before) },
    { ...line("With the edits", "charts-blue"), data: nights.map((n) => n.after) },
    { ...line("Test", "charts-green"), data: nights.map((n) => n.test) },
  ].filter(({ data }) => data.some((score) => score !== null));
  const chart: Card["chart"] = {
    type: "line",
    data: { labels: nights.map(({ night }) => `Night ${night}`), datasets },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: { x: { ...labelAxis(), offset: true }, y: { ...valueAxis(percent), max: 1 } },
      plugins: {
        tooltip: {
          filter: ({ raw }) => raw !== null,
          callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${percent(raw)}` },
        },
      },
    },
  };
  const scores = nights.map((n) => `night ${n.night}: ${percent(n.test ?? n.after ?? n.before)}`);
  return { ...card, chart, ariaText: scores.join("; ") };
}

function barsCard(
  title: string,
  empty: string,
  bars: Bars,
  unit: Unit,
  indexAxis: "x" | "y",
): Card {
  const { name, tick, exact } = UNITS[unit];
  const unpriced = unit === "usd" && bars.unpriced;
  const card = { title, empty, note: unpriced ? `${name}. Left out: ${unpriced}` : name };
  if (!bars.series.some((series) => series[unit].some(Boolean))) {
    return unpriced ? { ...card, empty: "No price is known. Set one in tallow.toml." } : card;
  }
  const datasets = bars.series.map((series, index) => ({
    label: series.name.charAt(0).toUpperCase() + series.name.slice(1),
    data: series[unit],
    backgroundColor: seriesColour(series.name, index),
    maxBarThickness: 22,
  }));
  const chart: Card["chart"] = {
    type: "bar",
    data: { labels: bars.labels, datasets },
    options: {
      indexAxis,
      interaction: { mode: "index", axis: indexAxis, intersect: false },
      scales: {
        [indexAxis]: { ...labelAxis(indexAxis === "y" ? bars.labels : undefined), stacked: true },
        [indexAxis === "x" ? "y" : "x"]: { ...valueAxis(tick), stacked: true },
      },
      plugins: {
        legend: { display: bars.series[0]?.name !== "spend" },
        tooltip: {
          filter: ({ raw }) => Boolean(raw),
          callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${exact(raw)}` },
        },
      },
    },
  };
  const totals = bars.labels.flatMap((label, bar) => {
    const total = datasets.reduce((sum, { data }) => sum + (data[bar] ?? 0), 0);
    return total ? [`${label}: ${exact(total)}`] : [];
  });
  const rows = indexAxis === "y" ? bars.labels.length : undefined;
  return { ...card, chart, rows, ariaText: totals.join("; ") };
}

function seriesColour(name: string, index: number): string {
  const place = [SERIES, WHOSE].find((names) => names.includes(name))?.indexOf(name) ?? index;
  return themed(COLOURS[place] ?? "foreground");
}

function line(label: string, colour: string) {
  const stroke = themed(colour);
  const style = { borderWidth: 2, pointRadius: 2.5, spanGaps: true, clip: false as const };
  return { label, borderColor: stroke, backgroundColor: stroke, ...style };
}

function valueAxis(callback: (value: unknown) => string) {
  return {
    type: "linear" as const,
    beginAtZero: true,
    border: { display: false },
    grid: { color: faint("foreground", 0.12), drawTicks: false },
    ticks: { ...ticks(), padding: 8, maxTicksLimit: 6, includeBounds: false, callback },
  };
}

/** Returns an axis of labels. If they are passed in, it shows every one, cut to length. */
function labelAxis(labels?: string[]) {
  function callback(this: Scale, index: unknown): string {
    const { ctx, width } = this.chart;
    ctx.save();
    ctx.font = `${FONT_PIXELS}px ${themed("font-family")}`;
    const room = Math.min(MAX_LABEL_PIXELS, width * MAX_LABEL_SHARE);
    const label = fitted(labels?.[Number(index)] ?? "", (it) => ctx.measureText(it).width <= room);
    ctx.restore();
    return label;
  }
  return {
    border: { display: false },
    grid: { display: false },
    ticks: labels ? { ...ticks(), autoSkip: false, callback } : ticks(),
  };
}

/** Returns as much of a label's start as fits, since that is where a story has its key. */
export function fitted(label: string, fits: (text: string) => boolean): string {
  const letters = [...label];
  let text = label;
  while (letters.length > 1 && !fits(text)) {
    letters.pop();
    text = `${letters.join("").trimEnd()}…`;
  }
  return text;
}

function ticks() {
  return { color: themed("descriptionForeground"), maxRotation: 0, autoSkipPadding: 16 };
}

function faint(name: string, alpha: number): string | undefined {
  return color(themed(name)).alpha(alpha).rgbString();
}
