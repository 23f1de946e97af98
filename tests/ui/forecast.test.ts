import { expect, test } from "bun:test";
import { forecast, forecastText, workedStories } from "../../lib/ui/forecast.ts";
import { project } from "../support/project.ts";
import { event, planned, standing, started, usage } from "./events.ts";

const MINUTE = 60_000;
const worked = (key, minutes, costUsd) => [
  started(key),
  event("agent-started", { role: "implementer", story: key }),
  usage(key, costUsd),
  standing(key, "merged", { at: minutes * MINUTE }),
];
const adopted = [started("Z"), standing("Z", "merged", { at: 5 })];
const HISTORY = [workedStories([...worked("X", 5, 1), ...worked("Y", 15, 3), ...adopted]), []];
const minutes = (plan, parallel) => forecast(plan, parallel, HISTORY).expected.ms / MINUTE;

test("the expected time follows blockers, shared files and slots, and leaves out stories that were only landed", () => {
  const plan = [planned("A", ["outside"]), planned("B", ["A"]), planned("C"), planned("D"), planned("E")];
  expect([1, 2, 100].map((parallel) => minutes(plan, parallel))).toEqual([50, 30, 20]);
  expect(minutes([planned("A", [], ["a.ts"]), planned("B", [], ["a.ts"])], 2)).toBe(20);
  expect(forecastText(forecast(plan, 2, HISTORY), 8).replaceAll("\n", " ")).toBe(
    "Critical path (2 stories): A → B Expected: about 30m with --parallel 2, and about $10.00. That rests on 2 stories of 1 earlier run, at 10m and $2.00 a story. So few say little. The run would pause at its budget of $8.00.",
  );
});

test("one large story outweighs a chain of small ones, and an unknown price is not taken for zero", () => {
  const plan = [planned("A"), planned("B", ["A"]), planned("C")].map((one) => ({
    ...one,
    size: one.key === "C" ? 9 : 1,
  }));
  const ahead = forecast(plan, 1, [workedStories(worked("X", 5, undefined))]);
  expect(ahead).toMatchObject({ criticalPath: ["C"], expected: { ms: 15 * MINUTE, costUsd: null } });
  expect(forecastText(ahead)).toContain("unknown cost");
});

test("a chain of 100,000 stories needs no deep stack, and is shown in a few lines", () => {
  const plan = Array.from({ length: 100_000 }, (_, index) => planned(`P-${index}`, [`P-${index - 1}`]));
  const ahead = forecast(plan, 4, HISTORY);
  expect([ahead.criticalPath.length, ahead.expected.ms]).toEqual([100_000, 1_000_000 * MINUTE]);
  expect(forecastText(ahead).length).toBeLessThan(500);
});

test("a plan shows its critical path, and after a first story what to expect", async () => {
  using shop = project({ stories: { "P-1": {}, "P-2": {}, "P-3": { blockedBy: ["P-2"] } } });
  const first = await shop.cli("--phasesOnly", "plan");
  expect(first.stdout).toContain("Critical path (2 stories): P-2 → P-3\nNo time or cost can be expected yet");
  const night = await shop.run("--story", "P-1");
  expect(night.json).not.toHaveProperty("criticalPath");
  const { ms, costUsd } = night.story("P-1");
  expect((await shop.run("--phasesOnly", "plan", "--parallel", "3")).json).toMatchObject({
    criticalPath: ["P-2", "P-3"],
    expected: { ms: 2 * ms, costUsd: 2 * costUsd, parallel: 3, basis: { stories: 1, runs: 1 } },
  });
});
