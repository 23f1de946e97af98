import { expect, test } from "bun:test";
import { progressLine } from "../../lib/ui/lines.ts";
import { event, planned, runStarted, standing, usage } from "./events.ts";

test("a line gives the local time, the story and what happened", () => {
  const at = new Date(2030, 0, 1, 7, 5, 9).getTime();
  const check = event("check", { at, story: "P-1", command: "npm test", result: "failed", ms: 2000 });
  expect(progressLine(check)).toBe("07:05:09  P-1  check failed: npm test (2s)");
});

test("a run opens with its limits, and a plan shows its order", () => {
  expect(progressLine(runStarted({ limits: ["$100.00", "60 stories"] }))).toContain("Limits: $100.00, 60 stories");
  const plan = event("planned", { stories: [planned("A"), planned("B", ["A"])], dry: true });
  expect(progressLine(plan)).toMatch(/Plan \(dry run\): 2 stories.*Step 2.*after: A/s);
});

test("tools and usage get no line, and the next command stands bare", () => {
  expect(progressLine(event("tool", { name: "Read", summary: "a.ts" }))).toBeUndefined();
  expect(progressLine(usage("A", 1))).toBeUndefined();
  expect(progressLine(event("next", { command: "adscaile resume" }))).toBe("Next: adscaile resume");
});

test("quoted text can neither steer the terminal nor pass for a line of ours", () => {
  const text = "\x1b[2J\x1b]0;title\x07\r\u202e\n00:00:00  P-9  merged";
  const findings = [{ severity: "high", summary: text, file: text }];
  for (const hostile of [
    standing(text, "blocked", { reason: text }),
    event("warning", { message: text }),
    event("notice", { message: text }),
    event("verdict", { commit: "abc", approved: false, findings }),
    event("planned", { stories: [{ key: text, title: text, after: [text], files: [text] }] }),
  ]) {
    expect(progressLine(hostile)).not.toMatch(/[^\P{Cc}\n]|\u202e|\n\S/u);
  }
});

test("a megabyte of log does not flood the terminal", () => {
  expect(progressLine(event("warning", { message: "x".repeat(1 << 20) })).length).toBeLessThan(5000);
});
