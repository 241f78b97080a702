import { escapeIcons } from "./plain-text";
import type { Server } from "./server";

export interface StatusLine {
  server: Server;
  text: string;
  tooltip: string;
  /** The name of the theme colour behind the text. */
  colour: string | undefined;
}

/**
 * Returns what the status bar shows, or undefined if no server has a status. It shows the active
 * project, or else the first with a warning or an error, or else the first.
 */
export function statusLine(servers: Server[], active: Server | undefined): StatusLine | undefined {
  const candidates = servers.filter((server) => server.status?.text);
  const server =
    candidates.find((each) => each === active) ??
    candidates.find((each) => each.status?.severity !== "info") ??
    candidates[0];
  if (!server?.status) {
    return undefined;
  }
  const { text, tooltip, severity } = server.status;
  const isInfo = severity === "info";
  return {
    server,
    text: `$(${isInfo ? "flame" : severity}) ${escapeIcons(server.titled(text))}`,
    tooltip,
    colour: isInfo ? undefined : `statusBarItem.${severity}Background`,
  };
}
