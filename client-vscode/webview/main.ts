import type { Answer, Figure, Spend } from "../src/cockpit/wire";
import { drawCard, element } from "./card";
import {
  cumulativeCard,
  daysCard,
  nightsCard,
  splitCard,
  storiesCard,
  type Unit,
  whyNoCharts,
} from "./charts";

/** What the editor keeps across a reload. The extension reads `root` and `run` back from it. */
interface State {
  unit?: Unit;
  root?: string;
  run?: string;
}

declare function acquireVsCodeApi(): {
  postMessage(message: { run?: string }): void;
  getState(): State | undefined;
  setState(state: State): void;
};

const editor = acquireVsCodeApi();
const runs = element<HTMLSelectElement>("#run");
const units = element<HTMLSelectElement>("#unit");
let latest: Answer<Spend> = { progress: "Loading…" };

units.value = editor.getState()?.unit ?? "tokens";
units.addEventListener("change", () => {
  editor.setState({ ...editor.getState(), unit: units.value as Unit });
  draw();
});
runs.addEventListener("change", () => editor.postMessage({ run: runs.value }));
window.addEventListener("message", ({ data }: MessageEvent<State & { spend: Answer<Spend> }>) => {
  editor.setState({ ...editor.getState(), root: data.root, run: data.run });
  if (JSON.stringify(data.spend) !== JSON.stringify(latest)) {
    latest = data.spend;
    draw();
  }
});
// A canvas does not follow the theme's variables by itself.
new MutationObserver(draw).observe(document.documentElement, { attributeFilter: ["style"] });
editor.postMessage({});
draw();

function draw(): void {
  const { problem, progress = "", gaps = [], budgets = [], totals = [], nights = [] } = latest;
  const { run, days, agents, models } = latest;
  const unit = units.value as Unit;
  say("#problem", problem ?? "");
  say("#progress", progress);
  element("#gaps").replaceChildren(...gaps.map((gap) => withText("li", gap)));
  drawRuns();
  element("#of-run").hidden = !run;
  if (run) {
    element("#figures").replaceChildren(...run.figures.map(figure));
    drawCard("#cumulative", cumulativeCard(run));
    drawCard("#stories", storiesCard(run, unit));
  }
  element("#of-project").hidden = !days;
  element("#totals").replaceChildren(...totals.map(figure));
  element("#budgets").replaceChildren(...budgets.map(gauge));
  say("#no-charts", days && !totals.length ? whyNoCharts({ days, progress, gaps }) : "");
  units.hidden = !totals.length && !run;
  for (const id of ["#days", "#agents", "#models", "#basis"]) {
    element(id).hidden = !totals.length;
  }
  if (days && agents && models && totals.length) {
    drawCard("#days", daysCard(days, unit));
    drawCard("#agents", splitCard("agent", agents, unit));
    drawCard("#models", splitCard("model", models, unit));
  }
  element("#nights").hidden = !nights.length;
  drawCard("#nights", nightsCard(nights));
}

function say(selector: string, text: string): void {
  element(selector).hidden = !text;
  element(selector).textContent = text;
}

/** Fills the list of runs, but only when they change, since refilling closes an open list. */
function drawRuns(): void {
  const listed = latest.runs ?? [];
  if (runs.dataset.drawn !== JSON.stringify(listed)) {
    runs.dataset.drawn = JSON.stringify(listed);
    runs.replaceChildren(...listed.map(({ id, label }) => new Option(label, id)));
  }
  runs.value = latest.run?.id ?? "";
}

function figure([value, caption]: Figure): HTMLElement {
  const box = document.createElement("div");
  box.append(withText("dt", value), withText("dd", caption));
  return box;
}

function gauge({ text, share }: Spend["budgets"][number]): HTMLElement {
  const item = withText("li", text);
  if (share !== null) {
    const bar = item.appendChild(document.createElement("progress"));
    bar.value = Math.min(share, 1);
    bar.classList.toggle("spent", share >= 1);
  }
  return item;
}

function withText(tag: string, text: string): HTMLElement {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}
