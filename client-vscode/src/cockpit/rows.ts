import type { Server } from "../server";
import type { Row } from "./wire";

export interface Node {
  server: Server;
  row: Row;
}

export const BLANK_ROW: Row = {
  id: "",
  label: "",
  description: "",
  tooltip: "",
  mark: "",
  actions: [],
  click: null,
  children: [],
  expanded: true,
  run: null,
  hasStories: false,
};

/** Returns the top level of the Tallow view. With several projects, each gets a heading row. */
export function topNodes(projects: { server: Server; rows: Row[] }[]): Node[] {
  return projects
    .filter(({ rows }) => rows.length)
    .flatMap(({ server, rows }) => {
      const heading = { ...BLANK_ROW, label: server.label, mark: "project", children: rows };
      return (server.label ? [heading] : rows).map((row) => ({ server, row }));
    });
}

/** Returns the view's badge, which counts what waits for the user, or undefined if nothing does. */
export function waitingBadge(rows: Row[]): { value: number; tooltip: string } | undefined {
  const value = rows.filter(({ mark }) => mark === "waiting").flatMap((row) => row.children).length;
  return value ? { value, tooltip: `${value} waiting for you` } : undefined;
}

/** Returns the text that the palette's clauses match: the view's sections and their commands. */
export function paletteContext(sections: Row[]): string {
  const commands = (row: Row): string[] => [
    ...[...row.actions, ...(row.click ? [row.click] : [])].map(({ command }) => command),
    ...row.children.flatMap(commands),
  ];
  return [...new Set(sections.flatMap((row) => [row.id, ...commands(row)]))].join(" ");
}

/** Returns the text that package.json's `viewItem` clauses match to show a row's buttons. */
export function contextValue(row: Row): string {
  const commands = row.actions.map(({ command }) => command);
  return [...commands, ...(row.run ? ["tallow.showSpend"] : [])].join(" ");
}
