import { expect, test } from "bun:test";
import { summarize } from "../../lib/ui/summary.ts";
import { closingTable } from "../../lib/ui/table.ts";
import { event, standing, started, usage } from "./events.ts";

const table = (...events) => closingTable(summarize("r", [...events, event("run-ended", { status: "done" })]));

test("each story has a row, and the total says what no story was charged", () => {
  const lines = table(
    usage(undefined, 0.25),
    started("P-1"),
    usage("P-1", 1.5),
    standing("P-1", "merged", { at: 65_000, reason: "approved" }),
    standing("P-2", "waiting", { reason: "after P-9" }),
  ).split("\n");
  expect(lines).toEqual([
    "Story  Outcome  Reason                Time   Cost",
    "─────  ───────  ───────────────────  ─────  ─────",
    "P-1    merged   approved             1m 5s  $1.50",
    "P-2    waiting  after P-9                -      -",
    "─────  ───────  ───────────────────  ─────  ─────",
    "Total           1 merged, 1 waiting  1m 5s  $1.75",
    "The total includes $0.25 for work that is no one story's, such as planning.",
  ]);
});

test("a long reason is wrapped to 80 columns and loses no word, whatever the key and the script", () => {
  const words = Array.from({ length: 60 }, (_, n) => (n % 2 ? `wörd${n}.` : `日本語${n}.`));
  const text = table(standing("K".repeat(70), "blocked", { reason: words.join(" ") }));
  for (const line of text.split("\n")) expect(Bun.stringWidth(line)).toBeLessThanOrEqual(80);
  for (const word of words) expect(text).toContain(word);
});

test("an unknown price is said, and never shown as nothing", () => {
  const text = table(started("A"), usage("A", undefined), started("B"), usage("B", 2), usage("B", undefined));
  expect(text).toMatch(/^A .* unknown$/m);
  expect(text).toMatch(/^B .* \$2\.00\+$/m);
  expect(text).toContain("The price of 2 model calls is unknown");
  expect(text).not.toContain("$0.00");
});

test("a recipe's conclusion does not hide that its branch is unchecked", () => {
  const found = event("conclusion", { text: "review: passed.", findings: [] });
  expect(table(found, standing("A", "committed", { reason: "UNCHECKED" }))).toMatch(/^review: passed.*UNCHECKED/s);
});

test("an empty backlog gets a sentence, and a run that failed first is not taken for one", () => {
  expect(table()).toBe("No story is ready, so there was nothing to do.");
  expect(closingTable(summarize("r", [event("run-ended", { status: "failed" })]))).toBe(
    "The run failed before it had a result.",
  );
});
