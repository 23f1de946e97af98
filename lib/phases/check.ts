import { realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { shorten } from "../agents/reference.ts";
import type { Check } from "../run/config-schema.ts";
import type { Job } from "../run/job.ts";
import { oneLine, shellWord } from "../text.ts";
import { isFile, isInside } from "../workspace/files.ts";
import { runIn } from "../workspace/place.ts";
import { shellLine } from "../workspace/process.ts";
import type { Slot } from "../workspace/slot.ts";
import { readReport, type TestReport } from "./junit.ts";
import { checkDigest, knownFailures, recordReport, regressions, reportOn } from "./known-failures.ts";

const OUTPUT_LIMIT = 20_000;

/** A shell reports a command that a signal killed as 128 plus the signal's number, which goes up to 64. */
const KILLED = { from: 129, to: 192 };

export interface Red {
  kind: "red";
  reason: string;
  output: string;
}

export type CheckResult = { kind: "green" } | Red;

/** One run of one check. */
export interface Trial {
  /** What went wrong, in words that follow the check's name. */
  problem?: string;
  /** Only where the report accounts for how the command ended. */
  report?: TestReport;
  output: string;
  timedOut: boolean;
}

export function commandOf({ run }: Check): string {
  return typeof run === "string" ? run : run.map(shellWord).join(" ");
}

/** A pass is a fact about a tree and a command. A failure is not kept: its cause may lie in the workspace. */
function passes(job: Job, tree: string, one: Check): { known: boolean; record(): void } {
  const [facts, name] = [job.journal.facts<true>("check"), `${tree} ${checkDigest(one)}`];
  return { known: facts.get(name) === true, record: () => facts.set(name, true) };
}

/** The checks that the runner has not yet seen pass on this commit's tree, known failures aside. */
export async function checksDue(job: Job, commit: string): Promise<Check[]> {
  const tree = await job.repo.treeOf(commit);
  const due: Check[] = [];
  for (const one of job.checks) {
    const report = reportOn(job, tree, one);
    const isGood = report
      ? regressions(report, await knownFailures(job, one, commit)) === undefined
      : passes(job, tree, one).known;
    if (!isGood) due.push(one);
  }
  return due;
}

/** Runs the checks on the commit that is checked out in the slot, up to the first that fails. */
export async function check(job: Job, slot: Slot, commit: string): Promise<CheckResult> {
  const due = await checksDue(job, commit);
  if (due.length === 0) return { kind: "green" };
  job.emit({ type: "phase", phase: "check" });
  return slot.scratch(async () => {
    for (const one of due) {
      const { problem, output } = await runCheck(job, slot, one, commit);
      if (problem) return { kind: "red", reason: reasonOf(one, problem), output: shorten(job, output, OUTPUT_LIMIT) };
    }
    return { kind: "green" };
  });
}

export function reasonOf(one: Check, problem: string): string {
  return `the check \`${oneLine(commandOf(one), 100)}\` ${problem}`;
}

/** Runs one check, once more if it fails, and records a pass. Call it inside `slot.scratch`. */
export async function runCheck(job: Job, slot: Slot, one: Check, commit: string): Promise<Trial> {
  const [known, began] = [await knownFailures(job, one, commit), performance.now()];
  const first = await runOnce(job, slot, one, known);
  const last = !first.problem || first.timedOut ? first : await runOnce(job, slot, one, known);
  const result = !first.problem ? "passed" : !last.problem ? "flaky" : "failed";
  job.emit({ type: "check", command: commandOf(one), result, ms: performance.now() - began });
  if (last.problem) return last;

  const tree = await job.repo.treeOf(commit);
  if (last.report) recordReport(job, tree, one, last.report);
  else passes(job, tree, one).record();
  return last;
}

export async function runOnce(
  job: Pick<Job, "signal" | "journal">,
  slot: Slot,
  one: Check,
  known: TestReport | undefined,
): Promise<Trial> {
  const { run, junit, timeout } = one;
  if (junit) removeReport(slot, junit);
  try {
    const { ok, code, ending, output, timedOut } = await runIn(slot, shellLine(run), { timeout, signal: job.signal });
    const failed = (problem: string): Trial => ({ problem, output, timedOut });
    if (junit === undefined) return ok ? { output, timedOut } : failed(ending);
    if (code === undefined || (code >= KILLED.from && code <= KILLED.to)) return failed(ending);

    const neutral = (name: string): string => job.journal.mask(name.replaceAll(slot.dir, "."));
    const reading = await readReport(join(slot.dir, junit), neutral);
    if (reading.kind === "unusable") return failed(`${ending}, and its report ${junit} ${reading.problem}`);
    if (!ok && reading.failing.length === 0) return failed(`${ending}, though no test in ${junit} fails`);
    const report = { ran: reading.ran, failing: reading.failing };
    return { problem: regressions(report, known), report, output, timedOut };
  } finally {
    if (junit) removeReport(slot, junit);
  }
}

/** So that no old report passes for a new one, and none is committed. A branch may have made its folder a link. */
function removeReport({ dir }: Slot, junit: string): void {
  const path = join(dir, junit);
  if (!isFile(path)) return;
  if (isInside(realpathSync(dir), realpathSync(dirname(path)))) rmSync(path);
  else throw new Error(`the folder of the report ${junit} is a link that leads out of the worktree`);
}
