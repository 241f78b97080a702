export interface TextChange {
  text: string;
  range: { start: { line: number }; end: { line: number } };
}

const SLACK_LINES = 3;

/** Returns whether a document's end was in view before the changes gave it `lineCount` lines. */
export function wasAtTheEnd(
  lastVisibleLine: number,
  lineCount: number,
  changes: readonly TextChange[],
): boolean {
  const addedLines = changes.reduce(
    (sum, { text, range }) => sum + text.split("\n").length - 1 - range.end.line + range.start.line,
    0,
  );
  return lastVisibleLine >= lineCount - addedLines - SLACK_LINES;
}
