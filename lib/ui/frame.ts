import { dollars, duration, oneLine } from "../text.ts";
import { type Activity, type Doing, timeAt } from "./activity.ts";
import { cost } from "./table.ts";

export interface Screen {
  columns: number;
  /** Lines that the frame may take, and how many of those it may take for stories that are not at work. */
  rows: number;
  idleRows: number;
  colour: boolean;
}

type State = Doing["state"];

/** In the order in which stories get a row, with the code of their colour. */
const COLOURS: Record<State, number> = {
  working: 36,
  blocked: 31,
  reviewed: 33,
  queued: 90,
  planned: 90,
  waiting: 33,
  merged: 32,
  committed: 32,
  unchanged: 32,
};
const STATES = Object.keys(COLOURS);
const UNFINISHED: State[] = ["working", "queued", "planned", "waiting"];

const KEY_WIDTH = 16;
const MODEL_WIDTH = 10;
const BAR_WIDTH = 16;
/** Below these widths the model, and then the time and the cost, give their room to the action. */
const WIDE = 70;
const NARROW = 50;

/** A row for each story that fits, those at work first; a count of the rest; and the progress of the whole. */
export function frame(activity: Activity, screen: Screen, now: number): string[] {
  const byState = Map.groupBy(activity.stories.values(), ({ state }): string => state);
  const stories = STATES.flatMap((state) => byState.get(state) ?? []);
  const all = activity.shared ? [activity.shared, ...stories] : stories;
  const atWork = all.filter(({ state }) => state === "working").length;
  const room = Math.min(screen.rows, Math.max(screen.idleRows, atWork + 2));
  const shown = all.length < room ? all : all.slice(0, Math.max(0, room - 2));
  const keyWidth = shown.reduce((most, { key }) => Math.max(most, Bun.stringWidth(oneLine(key))), 0);

  const lines = shown.map((story) => row(story, Math.min(keyWidth, KEY_WIDTH), screen, now));
  if (shown.length < all.length && room > 1) lines.push(rest(all.slice(shown.length)));
  return [...lines, progress(activity, stories, screen, now)].map((line) => cut(line, screen.columns));
}

function row(story: Doing, keyWidth: number, { columns, colour }: Screen, now: number): string {
  const ms = timeAt(story, now);
  const state = padded(story.state === "working" ? (story.phase ?? "working") : story.state, 9);
  const left = [padded(oneLine(story.key), keyWidth), colour ? `\x1b[${COLOURS[story.state]}m${state}\x1b[39m` : state];
  if (columns >= WIDE) left.push(padded(story.model?.replace(/^claude-/, "") ?? "", MODEL_WIDTH));
  const figures = ms === 0 ? ["", ""] : [clock(ms), cost(story)];
  const right = columns >= NARROW ? figures.map((text) => text.padStart(7)) : [];
  const room = columns - Bun.stringWidth([...left, "", ...right].join("  "));
  return [...left, padded(story.action, Math.max(0, room)), ...right].join("  ").trimEnd();
}

function rest(stories: Doing[]): string {
  const counts = [...Map.groupBy(stories, ({ state }) => state)].map(([state, all]) => `${all.length} ${state}`);
  return `and ${stories.length} more: ${counts.join(", ")}`;
}

function progress(activity: Activity, stories: Doing[], { columns }: Screen, now: number): string {
  const { costUsd, unpricedCalls, budgetUsd, startedAt = now } = activity;
  const finished = stories.filter(({ state }) => !UNFINISHED.includes(state)).length;
  const blocked = stories.filter(({ state }) => state === "blocked").length;
  const filled = Math.floor((BAR_WIDTH * finished) / stories.length);
  const spent = `${dollars(costUsd)}${unpricedCalls > 0 ? "+" : ""}`;
  return [
    stories.length > 1 && columns >= WIDE && "█".repeat(filled).padEnd(BAR_WIDTH, "░"),
    stories.length > 1 && `${finished}/${stories.length} finished${blocked > 0 ? `, ${blocked} blocked` : ""}`,
    budgetUsd === undefined ? spent : `${spent} of ${dollars(budgetUsd)}`,
    clock(now - startedAt),
  ]
    .filter(Boolean)
    .join("  ");
}

function clock(ms: number): string {
  return ms < 1000 ? "0s" : duration(ms);
}

function cut(text: string, width: number): string {
  if (Bun.stringWidth(text) <= width) return text;
  // The slice keeps a wide character that straddles its end.
  const slices = [width - 1, width - 2].map((end) => `${Bun.sliceAnsi(text, 0, Math.max(0, end))}…`);
  return slices.find((slice) => Bun.stringWidth(slice) <= width) ?? "";
}

function padded(text: string, width: number): string {
  const fitted = cut(text, width);
  return fitted + " ".repeat(width - Bun.stringWidth(fitted));
}
