import { expect, test } from "bun:test";
import { activityOf } from "../../lib/ui/activity.ts";
import { frame } from "../../lib/ui/frame.ts";
import { event, planned, runStarted, standing, started, usage } from "./events.ts";

const NASTY = "合計👩‍👩‍👧e\u0301\x1b[2J\r\n\t\x9b1m\u202e".repeat(20);
const SCREEN = { columns: 79, rows: 23, idleRows: 12, colour: false };

test("a frame fits every screen, whatever the text, and counts each story that it leaves out", () => {
  const keys = Array.from({ length: 60 }, (_, index) => `P-${index}${index % 7 === 0 ? NASTY : ""}`);
  const work = (story) => [
    started(story),
    event("agent-started", { story, role: "implementer", model: NASTY }),
    event("tool", { story, name: "bash", summary: NASTY }),
  ];
  const plan = event("planned", { stories: keys.map((key) => planned(key)) });
  const activity = activityOf([runStarted(), plan, ...keys.slice(30).flatMap(work)]);
  for (const columns of [1, 2, 20, 49, 50, 69, 70, 79, 80, 200]) {
    for (const rows of [1, 2, 3, 23, 100]) {
      const lines = frame(activity, { ...SCREEN, columns, rows }, 36_000_000);
      expect(lines.length).toBeLessThanOrEqual(rows);
      expect(lines.filter((line) => Bun.stringWidth(line) > columns || /[\p{Cc}\u202e]/u.test(line))).toEqual([]);
    }
  }
  expect(frame(activity, SCREEN, 0).at(-2)).toBe("and 39 more: 9 working, 30 queued");
});

test("a resume keeps what was spent, and does not count the pause", () => {
  const before = [runStarted(), started("A"), started("B"), { ...usage("A", 2), at: 60_000 }, standing("B", "merged")];
  const resumed = [...before, runStarted({ at: 900_000, budgetUsd: 5 })];
  expect(frame(activityOf(resumed), SCREEN, 900_000)[0]).toMatch(/^A +queued/);
  const lines = frame(activityOf([...resumed, started("A", 900_000)]), SCREEN, 930_000);
  expect(lines[0]).toMatch(/^A +working +A title +1m 30s +\$2\.00$/);
  expect(lines.at(-1)).toBe("████████░░░░░░░░  1/2 finished  $2.00 of $5.00  30s");
});
