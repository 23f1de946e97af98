import { dollars, duration, oneLine } from "../text.ts";
import { directiveText } from "./directive.ts";
import type { Spend, StorySummary, Summary } from "./summary.ts";
import { counted, WIDTH, wrapped } from "./words.ts";

const GAP = "  ";
/** Past this, a reason is a pasted log, and the note or `--json` has the whole. */
const REASON_LIMIT = 2000;
const KEY_WIDTH = 24;

type Row = [story: string, outcome: string, reason: string, time: string, cost: string];

/** What became of each story. Fits 80 columns by wrapping the reasons. */
export function closingTable(summary: Summary): string {
  const { stories, conclusion, directive } = summary;
  if (directive !== undefined) return directiveText(directive);
  if (conclusion !== undefined && stories.length > 0)
    return `${conclusion}\n\n${closingTable({ ...summary, conclusion: undefined })}`;
  if (conclusion !== undefined) return summary.costUsd > 0 ? `${conclusion}\n\nIt cost ${cost(summary)}.` : conclusion;
  if (stories.length === 0) return [nothingDone(summary), ...remarks(summary)].map((text) => wrapped(text)).join("\n");

  const tally = [...Map.groupBy(stories, (story) => story.outcome)].map(([outcome, all]) => `${all.length} ${outcome}`);
  const ms = stories.reduce((sum, story) => sum + story.ms, 0);
  const table = layOut([
    ["Story", "Outcome", "Reason", "Time", "Cost"],
    ...stories.map(rowOf),
    ["Total", "", tally.join(", "), time(ms), cost(summary)],
  ]);
  const notes = stories.flatMap(({ key, note }) => (note ? `Note on ${oneLine(key)}: ${oneLine(note, 4096)}` : []));
  return [table, ...remarks(summary).map((text) => wrapped(text)), ...notes].join("\n");
}

function nothingDone(summary: Summary): string {
  if (summary.steps)
    return `${summary.workflow}: ${summary.status}.${summary.costUsd > 0 ? ` It cost ${cost(summary)}.` : ""}`;
  const spent = summary.costUsd > 0 ? ` The run cost ${cost(summary)}.` : "";
  if (summary.status === "running") return `The run has no result yet.${spent}`;
  if (summary.status !== "done") return `The run ${summary.status} before it had a result.${spent}`;
  const asked = summary.costUsd > 0 || summary.unpricedCalls > 0;
  return asked ? `No story was worked on.${spent}` : "No story is ready, so there was nothing to do.";
}

function remarks({ stories, costUsd, unpricedCalls }: Summary): string[] {
  const shared = stories.reduce((rest, story) => rest - story.costUsd, costUsd);
  const lines: string[] = [];
  if (stories.length > 0 && shared >= 0.005) {
    lines.push(`The total includes ${dollars(shared)} for work that is no one story's, such as planning.`);
  }
  if (unpricedCalls > 0) {
    lines.push(`The price of ${counted(unpricedCalls, "model call")} is unknown, and is not counted.`);
  }
  return lines;
}

function rowOf(story: StorySummary): Row {
  return [oneLine(story.key), story.outcome, oneLine(story.reason, REASON_LIMIT), time(story.ms), cost(story)];
}

function time(ms: number): string {
  return ms === 0 ? "-" : duration(ms);
}

export function cost({ costUsd, unpricedCalls }: Spend): string {
  if (costUsd === 0) return unpricedCalls > 0 ? "unknown" : "-";
  if (unpricedCalls > 0) return costUsd < 0.005 ? "unknown" : `${dollars(costUsd)}+`;
  return costUsd < 0.005 ? `<${dollars(0.01)}` : dollars(costUsd);
}

/** The first row is the heading and the last the total. The reason takes the room that the others leave. */
function layOut(rows: Row[]): string {
  const widest = (column: number): number =>
    rows.reduce((most, row) => Math.max(most, Bun.stringWidth(row[column] ?? "")), 0);
  const [key, outcome, time, cost] = [Math.min(widest(0), KEY_WIDTH), widest(1), widest(3), widest(4)];
  const reason = Math.min(widest(2), WIDTH - key - outcome - time - cost - 4 * GAP.length);
  const widths = [key, outcome, reason, time, cost];

  const lines = rows.map((row) => layOutRow(row, widths));
  const rule = widths.map((width) => "─".repeat(width)).join(GAP);
  return [lines[0], rule, ...lines.slice(1, -1), rule, lines.at(-1)].join("\n");
}

function layOutRow(row: Row, widths: number[]): string {
  const cells = widths.map((width, column) => ({
    width,
    lines: Bun.wrapAnsi(row[column] ?? "", width, { hard: true }).split("\n"),
    figure: column >= 3,
  }));
  const height = Math.max(...cells.map((cell) => cell.lines.length));
  return Array.from({ length: height }, (_, index) =>
    cells
      .map(({ width, lines, figure }) => {
        const text = lines[index] ?? "";
        const padding = " ".repeat(Math.max(0, width - Bun.stringWidth(text)));
        return figure ? padding + text : text + padding;
      })
      .join(GAP)
      .trimEnd(),
  ).join("\n");
}
