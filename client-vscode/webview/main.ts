import type { Answer, Spend } from "../src/cockpit/wire";
import { drawCard, element } from "./card";
import { cumulativeCard, daysCard, nightsCard, storiesCard, type Unit } from "./charts";

declare function acquireVsCodeApi(): {
  postMessage(message: { run?: string }): void;
  getState(): Unit | undefined;
  setState(unit: Unit): void;
};

const editor = acquireVsCodeApi();
const runs = element<HTMLSelectElement>("#run");
const units = element<HTMLSelectElement>("#unit");
let latest: Answer<Spend> = {};

units.value = editor.getState() ?? "tokens";
units.addEventListener("change", () => {
  editor.setState(units.value as Unit);
  draw();
});
runs.addEventListener("change", () => editor.postMessage({ run: runs.value }));
window.addEventListener("message", ({ data }: MessageEvent<Answer<Spend>>) => {
  if (JSON.stringify(data) !== JSON.stringify(latest)) {
    latest = data;
    draw();
  }
});
// A canvas does not follow the theme's variables by itself.
new MutationObserver(draw).observe(document.documentElement, { attributeFilter: ["style"] });
editor.postMessage({});

function draw(): void {
  const { problem, run = null, days, nights = [] } = latest;
  element("#problem").hidden = !problem;
  element("#problem").textContent = problem ?? "";
  element("main").hidden = !days;
  drawRuns();
  element("#figures").replaceChildren(...(run?.figures ?? []).map(figure));
  if (days) {
    const unit = units.value as Unit;
    drawCard("#cumulative", cumulativeCard(run));
    drawCard("#stories", storiesCard(run, unit));
    drawCard("#days", daysCard(days, unit));
    drawCard("#nights", nightsCard(nights));
  }
}

/** Fills the list of runs, but only when they change, since refilling closes an open list. */
function drawRuns(): void {
  const listed = latest.runs ?? [];
  if (runs.dataset.drawn !== JSON.stringify(listed)) {
    runs.dataset.drawn = JSON.stringify(listed);
    runs.replaceChildren(...listed.map(({ id, label }) => new Option(label, id)));
  }
  runs.value = latest.run?.id ?? "";
  runs.hidden = !listed.length;
}

function figure([value, caption]: [string, string]): HTMLElement {
  const box = document.createElement("div");
  box.appendChild(document.createElement("dt")).textContent = value;
  box.appendChild(document.createElement("dd")).textContent = caption;
  return box;
}
