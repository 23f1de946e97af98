import { expect, test } from "bun:test";
import { planGraph } from "../../lib/ui/graph.ts";
import { planned } from "./events.ts";

test("a story stands one step after the last of those it waits for", () => {
  const stories = [planned("D", ["A", "C"]), planned("A", [], ["a.ts"]), planned("B"), planned("C", ["A", "A"])];
  expect(planGraph(stories).split("\n")).toEqual([
    "Step 1",
    "├─ A  Title of A",
    "│    files: a.ts",
    "└─ B  Title of B",
    "Step 2",
    "└─ C  Title of C",
    "     after: A",
    "Step 3",
    "└─ D  Title of D",
    "     after: A, C",
  ]);
});

test("a cycle, and a blocker outside the plan, hide no story", () => {
  const graph = planGraph([planned("A", ["B"]), planned("B", ["A"]), planned("C", ["ELSEWHERE"])]);
  expect(graph).toStartWith("Step 1\n└─ C  Title of C\n     after: ELSEWHERE\nIn or behind a cycle\n├─ A");
  expect(graph).toContain("└─ B");
});

test("a chain of 10,000 stories has 10,000 steps", () => {
  const chain = Array.from({ length: 10_000 }, (_, n) => planned(`S-${n}`, n > 0 ? [`S-${n - 1}`] : []));
  expect(planGraph(chain.toReversed())).toEndWith("Step 10000\n└─ S-9999  Title of S-9999\n     after: S-9998");
});
