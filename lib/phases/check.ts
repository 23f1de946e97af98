import { shorten } from "../agents/reference.ts";
import type { Check } from "../run/config-schema.ts";
import type { Job } from "../run/job.ts";
import { digest, oneLine, shellWord } from "../text.ts";
import { runIn } from "../workspace/place.ts";
import { shellLine } from "../workspace/process.ts";
import type { Slot } from "../workspace/slot.ts";

const OUTPUT_LIMIT = 20_000;

export interface Red {
  kind: "red";
  reason: string;
  output: string;
}

export type CheckResult = { kind: "green" } | Red;

export function commandOf({ run }: Check): string {
  return typeof run === "string" ? run : run.map(shellWord).join(" ");
}

/** A pass is a fact about a tree and a command. A failure is not kept: its cause may lie in the workspace. */
function passes(job: Job, tree: string, { run }: Check): { known: boolean; record(): void } {
  const [facts, name] = [job.journal.facts<true>("check"), `${tree} ${digest(run)}`];
  return { known: facts.get(name) === true, record: () => facts.set(name, true) };
}

/** The checks that the runner has not yet seen pass on this commit's tree. */
export async function checksDue(job: Job, commit: string): Promise<Check[]> {
  const tree = await job.repo.treeOf(commit);
  return job.checks.filter((one) => !passes(job, tree, one).known);
}

/** Runs the checks on the commit that is checked out in the slot, up to the first that fails. */
export async function check(job: Job, slot: Slot, commit: string): Promise<CheckResult> {
  const due = await checksDue(job, commit);
  if (due.length === 0) return { kind: "green" };
  const tree = await job.repo.treeOf(commit);
  job.emit({ type: "phase", phase: "check" });
  return slot.scratch(async () => {
    for (const one of due) {
      const result = await runCheck(job, slot, one);
      if (result.kind === "red") return result;
      passes(job, tree, one).record();
    }
    return { kind: "green" };
  });
}

async function runCheck(job: Job, slot: Slot, one: Check): Promise<CheckResult> {
  const [command, began] = [commandOf(one), performance.now()];
  const once = () => runIn(slot, shellLine(one.run), { timeout: one.timeout, signal: job.signal });
  const first = await once();
  const last = first.ok || first.timedOut ? first : await once();
  const result = first.ok ? "passed" : last.ok ? "flaky" : "failed";
  job.emit({ type: "check", command, result, ms: performance.now() - began });
  if (last.ok) return { kind: "green" };
  const reason = `the check \`${oneLine(command, 100)}\` ${last.ending}`;
  return { kind: "red", reason, output: shorten(job, last.output, OUTPUT_LIMIT) };
}
