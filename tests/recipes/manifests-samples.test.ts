import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { bare, ran } from "./manifests.fixture.ts";

const SAMPLES = join(import.meta.dir, "../../../shared/samples/orchestrator");
const isMissing = !existsSync(SAMPLES);
if (isMissing) console.warn("Skipping the orchestrator's manifests: ../shared/samples is missing.");

const items = (...steps) => ["a", "b"].flatMap((item) => steps.map((step) => `items/docs/qa/${item}.md/${step}`));

const ORDERS = {
  "capability-test.yaml": ["run_qa", "run_fix"],
  "echo-convergence.yaml": [...items("qa"), ...items("qa")],
  "echo-multicycle.yaml": [...items("qa"), ...items("qa"), ...items("qa")],
  "echo-prehook.yaml": [...items("qa"), ...items("qa", "fix")],
  "fr-watch.yaml": ["fr_triage", "fr_plan"],
  "plan-execute.yaml": ["plan", "implement", "verify"],
  "qa-loop.yaml": items("qa", "fix", "retest"),
  "qa107-s1-parallel.yaml": ["a", "b"].map((item) => `items/fixtures/qa107-items/${item}.md/process`),
};

const QA = {
  "docs/qa/a.md": "A",
  "docs/qa/b.md": "B",
  "fixtures/qa107-items/a.md": "A",
  "fixtures/qa107-items/b.md": "B",
};

for (const name of isMissing ? [] : readdirSync(SAMPLES).filter((file) => file.endsWith(".yaml"))) {
  test.concurrent(`${name} runs unchanged, in its format's order, with no key and no configuration`, async () => {
    using shop = bare(name === "plan-execute.yaml" ? {} : QA);
    const result = await shop.run("run", join(SAMPLES, name), "--goal", "Add search");
    expect(result.code, result.output).toBe(0);
    expect(ran(result)).toEqual(ORDERS[name]);
    expect(Object.values(result.outcomes)).toEqual(["unchanged"]);
    expect(result.stderr).toContain("ticket_dir is ignored");
    expect(result.stderr.includes("this Trigger is ignored")).toBe(name === "fr-watch.yaml");
    expect(result.stderr.includes('"run_qa" exited with code 1')).toBe(name === "capability-test.yaml");
  });
}
