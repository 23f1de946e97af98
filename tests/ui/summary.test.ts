import { expect, test } from "bun:test";
import { summarize } from "../../lib/ui/summary.ts";
import { event, planned, runStarted, standing, started, usage } from "./events.ts";

test("a story's outcome is its last, and one that only started is waiting", () => {
  const events = [started("A"), standing("A", "reviewed"), started("B"), standing("A", "merged")];
  expect(summarize("r", events).stories).toMatchObject([
    { key: "A", outcome: "merged", branch: "work/A" },
    { key: "B", outcome: "waiting", branch: "work/B" },
  ]);
});

test("a resumed run is running until it ends again, and drops the old pause's reason", () => {
  const paused = [runStarted(), event("run-ended", { status: "paused", reason: "the budget" })];
  expect(summarize("r", paused)).toMatchObject({ run: "r", status: "paused", reason: "the budget" });
  const resumed = [...paused, runStarted({ resumed: true })];
  expect(summarize("r", resumed)).toMatchObject({ status: "running", reason: undefined });
  expect(summarize("r", [...resumed, event("run-ended", { status: "done" })]).status).toBe("done");
});

test("an iteration counts once however often it is replayed, and not at all if it planned nothing", () => {
  const plan = (scope, stories) => event("planned", { scope, stories, dry: false });
  const events = [
    plan("i-1", [planned("A")]),
    plan("i-1", [planned("A")]),
    plan("i-2", [planned("B")]),
    plan("i-3", []),
  ];
  expect(summarize("r", events).iterations).toBe(2);
});

test("the run pays for every call, a story for its own, and an unknown price is counted apart", () => {
  const events = [usage(undefined, 1), started("A"), usage("A", 0.1), usage("A", 0.2), usage("A", undefined)];
  expect(summarize("r", events)).toMatchObject({
    costUsd: 1.3,
    unpricedCalls: 1,
    stories: [{ costUsd: 0.3, unpricedCalls: 1 }],
  });
});

test("a story's time leaves out pauses and the wait for its merge", () => {
  const phase = (name, at) => event("phase", { phase: name, story: "A", at });
  const events = [
    started("A", 100),
    phase("implement", 110),
    runStarted({ at: 5000, resumed: true }),
    started("A", 5000),
    standing("A", "reviewed", { at: 5020 }),
    phase("merge", 9000),
    standing("A", "merged", { at: 9003 }),
  ];
  expect(summarize("r", events).stories[0].ms).toBe(33);
});
