import { basename, extname } from "node:path";
import { shorten } from "../../agents/reference.ts";
import type { Check } from "../../config/schema.ts";
import type { Job } from "../../journal/job.ts";
import type { Slot } from "../../slots/slot.ts";
import { listed, oneLine, shellWord } from "../../text.ts";
import { type CheckRun, runSeries, type Series } from "./check-series.ts";
import { factName, knownFailures, recordReport, regressions, reportOn } from "./known-failures.ts";

const OUTPUT_LIMIT = 20_000;
const HIDDEN_NAMED = 30;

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
function passes(job: Job, tree: string, one: Check): { known: boolean; record(): void } {
  const [facts, name] = [job.journal.facts<true>("check"), factName(tree, one)];
  return { known: facts.get(name) === true, record: () => facts.set(name, true) };
}

const SETUP_ALONE: Check = { run: "true # the setup hook alone", timeout: 60_000 };

/** Setup runs before the checks. Where there are none, it must still work on what lands. */
function required({ checks, config }: Job): Check[] {
  return checks.length === 0 && config.hooks.setup !== undefined ? [SETUP_ALONE] : checks;
}

/** The checks that the runner has not yet seen pass on this commit's tree, known failures aside. */
export async function checksDue(job: Job, commit: string): Promise<Check[]> {
  const tree = await job.repo.treeOf(commit);
  const due: Check[] = [];
  for (const one of required(job)) {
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
  const wanted = await checksDue(job, commit);
  if (wanted.length === 0) return { kind: "green" };
  job.emit({ type: "phase", phase: "check" });
  const [failure] = await failuresOf(job, slot, { commit, checks: required(job), wanted, stopsAt: () => true });
  if (failure === undefined) return { kind: "green" };
  return {
    kind: "red",
    reason: failure.reason,
    output: shorten(job, failure.output, OUTPUT_LIMIT) + hiddenNote(failure) + modeNote(job, failure),
  };
}

export function reasonOf(one: Check, problem: string): string {
  return `the check \`${oneLine(commandOf(one), 100)}\` ${problem}`;
}

/** Runs a series of checks, records each pass, and gives the failures. */
export async function failuresOf(job: Job, slot: Slot, series: Series): Promise<(CheckRun & { reason: string })[]> {
  const failures: (CheckRun & { reason: string })[] = [];
  const tree = await job.repo.treeOf(series.commit);
  await runSeries(job, slot, { known: (one) => knownFailures(job, one, series.commit), ...series }, (run) => {
    const { check: one, result, ms, problem, report } = run;
    job.emit({ type: "check", command: commandOf(one), result, ms });
    if (problem) failures.push({ ...run, reason: reasonOf(one, problem) });
    else if (report) recordReport(job, tree, one, report);
    else passes(job, tree, one).record();
  });
  return failures;
}

/** A check that passes for an agent and fails for us has usually read a file that is in no commit. */
function hiddenNote({ hidden, output }: CheckRun): string {
  if (hidden.length === 0) return "";
  const isMentioned = (path: string): number => Number(output.includes(basename(path).replace(/(?<=.)\.\w+$/, "")));
  // Caches and build output come in numbers, so files of a rare kind go first.
  const kinds = Map.groupBy(hidden, extname);
  const countLike = (path: string): number => kinds.get(extname(path))?.length ?? 0;
  const names = listed(
    hidden.toSorted((a, b) => isMentioned(b) - isMentioned(a) || countLike(a) - countLike(b)),
    HIDDEN_NAMED,
  );
  return `\n\nThe checks ran without these, which are in the worktree and in no commit, because git ignores them or they are empty folders: ${names}. If the checks need one, commit it: move it, change .gitignore, or use \`git add --force\`.`;
}

function modeNote({ repo }: Job, { output }: CheckRun): string {
  if (repo.settings.get("core.filemode") !== "false" || !/Permission denied|EACCES/.test(output)) return "";
  return "\n\nGit does not notice `chmod` here, because core.fileMode is off. Use `git add --chmod=+x FILE`, and commit.";
}
