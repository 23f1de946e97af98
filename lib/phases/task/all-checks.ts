import { shorten } from "../../agents/reference.ts";
import { UsageError } from "../../errors.ts";
import { checksFor } from "../../run/config.ts";
import type { Check } from "../../run/config-schema.ts";
import type { Finding } from "../../run/events.ts";
import type { Job } from "../../run/job.ts";
import { reasonOf, runCheck } from "../check.ts";
import type { Work } from "../work.ts";
import type { Verdict } from "./judge.ts";

const OUTPUT_LIMIT = 20_000;

/** The project's checks, for a workflow that changes nothing and so is given only the configured ones. */
export async function checksOf({ config, checkout }: Job): Promise<Check[]> {
  const checks = await checksFor(config, checkout);
  if (checks.length > 0) return checks;
  throw new UsageError("There is nothing to run: `checks` in adscaile.yaml is empty. Add your test command to it.");
}

/** Runs each check, even after a red one and even if it has passed on these files before. */
export function runEach(work: Work, checks: Check[]): Promise<Verdict> {
  return work.step("each-check", () =>
    work.slot.scratch(async () => {
      work.emit({ type: "phase", phase: "check" });
      const findings: Finding[] = [];
      const outputs: string[] = [];
      for (const one of checks) {
        const { problem, output } = await runCheck(work, work.slot, one, await work.head());
        if (problem === undefined) continue;
        findings.push({ severity: "high", summary: reasonOf(one, problem) });
        outputs.push(`${reasonOf(one, problem)}\n\n${shorten(work, output, OUTPUT_LIMIT)}`);
      }
      return { kind: findings.length > 0 ? "failed" : "passed", findings, text: outputs.join("\n\n") };
    }),
  );
}
