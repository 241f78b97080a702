import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  Filler,
  Legend,
  type LegendItem,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";

Chart.register(BarController, BarElement, LineController, LineElement, PointElement);
Chart.register(CategoryScale, LinearScale, Filler, Legend, Tooltip);

export const FONT_PIXELS = 11;

export interface Card {
  title: string;
  note: string;
  /** The text that is shown when there is no chart. */
  empty: string;
  chart?: ChartConfiguration<"bar" | "line">;
  /** How many bars lie one above another. A chart of few is drawn lower. */
  rows?: number;
  /** The chart in words, for a screen reader. */
  ariaText?: string;
}

export function drawCard(selector: string, card: Card): void {
  const { title, note, empty, chart, rows, ariaText } = card;
  element(`${selector} .plot`).style.height = chart ? (rows ? `${70 + rows * 26}px` : "") : "80px";
  element(`${selector} h3`).textContent = title;
  element(`${selector} .note`).textContent = chart ? note : "";
  element(`${selector} .empty`).textContent = chart ? "" : empty;
  const canvas = element<HTMLCanvasElement>(`${selector} canvas`);
  const drawn = Chart.getChart(canvas);
  canvas.hidden = !chart;
  canvas.ariaLabel = `${title}. ${ariaText ?? empty}`;
  followTheme();
  if (!chart) {
    drawn?.destroy();
  } else if (drawn) {
    drawn.data = chart.data;
    drawn.options = chart.options ?? {};
    drawn.update();
  } else {
    new Chart(canvas, chart);
  }
}

export function element<Found extends HTMLElement>(selector: string): Found {
  return document.querySelector(selector) as Found;
}

export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--vscode-${name}`);
}

function generateLabels({ data }: Chart): LegendItem[] {
  return data.datasets.map(({ label = "", backgroundColor }) => ({
    text: label,
    fillStyle: String(backgroundColor),
    fontColor: themed("descriptionForeground"),
    lineWidth: 0,
  }));
}

function followTheme(): void {
  const { defaults } = Chart;
  defaults.animation = defaults.maintainAspectRatio = false;
  defaults.font.family = themed("font-family");
  defaults.font.size = FONT_PIXELS;
  defaults.color = themed("descriptionForeground");
  defaults.plugins.legend.position = "bottom";
  defaults.plugins.legend.onClick = () => {}; // The next update would undo hiding a series.
  Object.assign(defaults.plugins.legend.labels, { boxWidth: 9, boxHeight: 9, generateLabels });
  Object.assign(defaults.plugins.tooltip, {
    backgroundColor: themed("editorHoverWidget-background"),
    borderColor: themed("editorHoverWidget-border"),
    titleColor: themed("editorHoverWidget-foreground"),
    bodyColor: themed("editorHoverWidget-foreground"),
    borderWidth: 1,
    cornerRadius: 3,
    boxPadding: 4,
  });
}
