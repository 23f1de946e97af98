import type { Check } from "../../config/schema.ts";
import { UsageError } from "../../errors.ts";
import type { Job } from "../../journal/job.ts";
import { stripControlChars } from "../../text.ts";
import type { Run } from "../run.ts";
import { checksDue, failuresOf } from "../verify/check.ts";
import { namesOf, recordRedBase, recordReport } from "../verify/known-failures.ts";
import { ignoreReports } from "../verify/report-files.ts";
import { enter } from "./setup.ts";

const OUTPUT_SHOWN = 1500;

const CURES = `No story could pass them, so none was started. Do one of these:
- Fix the base, or have it fixed: \`adscaile run hotfix "…"\` and \`adscaile --story KEY\` may start on a red one.
- If a fresh checkout lacks something, add \`hooks.setup\`, \`workspace.copy\` or \`workspace.keep\` to adscaile.yaml.
- Give the check a JUnit report, \`{ run: …, junit: report.xml }\`, so that only new failures count. The tests must then
  go on after a failure, as pytest does with \`--continue-on-collection-errors\`.`;

interface Failure {
  reason: string;
  output: string;
}

/** Runs the checks on the base, once in a run. With `mayBeRed`, the work at hand must turn a red base green. */
export function baseline(run: Job, { mayBeRed = false } = {}): Promise<void> {
  const job = run.scope("/baseline");
  return job.once("checks", async () => {
    if (job.config.proof === "require" && job.checks.length === 0) {
      throw new UsageError("`proof: require` needs a check that runs the tests. Add one to `checks` in adscaile.yaml.");
    }
    ignoreReports(job);
    const failures = await survey(job, job.checks);
    if (failures.length === 0) return;
    if (mayBeRed) {
      const reasons = failures.map(({ reason }) => reason).join("; ");
      return job.emit({ type: "warning", message: `On ${job.base.name}, ${reasons}. This work must turn it green.` });
    }
    const details = failures.map(({ reason, output }) =>
      `- ${reason}\n${stripControlChars(job.journal.mask(output).trimEnd().slice(-OUTPUT_SHOWN))}`.trimEnd(),
    );
    throw new UsageError(`The checks fail on ${job.base.name}, before any change:\n${details.join("\n")}\n\n${CURES}`);
  });
}

/** Branches that an earlier run approved land before the baseline, and known failures must not count against them. */
export async function learnKnownFailures(run: Run): Promise<void> {
  const withReports = run.checks.filter(({ junit }) => junit !== undefined);
  if (withReports.length === 0 || run.board.with("reviewed").length === 0) return;
  const job = run.scope("/baseline");
  await job.once("reports", async () => void (await survey(job, withReports)));
}

/** Runs every one of the checks that is due, and returns the failures that no report accounts for. */
async function survey(job: Job, checks: Check[]): Promise<Failure[]> {
  const commit = await job.base.tip();
  const due = (await checksDue(job, commit)).filter((one) => checks.includes(one));
  if (due.length === 0) return [];

  job.emit({ type: "notice", message: `Running the checks on ${job.base.name} first.` });
  return job.slots.lease({}, async (slot) => {
    const trouble = await enter(job, slot, { commit });
    if (trouble) {
      job.emit({ type: "warning", message: `There is no baseline, because ${trouble.reason}` });
      return [];
    }
    const failures: Failure[] = [];
    for (const failure of await failuresOf(job, slot, { commit, checks: job.checks, wanted: due })) {
      const { check, report } = failure;
      if (report === undefined) {
        failures.push(failure);
        continue;
      }
      recordReport(job, await job.repo.treeOf(commit), check, report);
      recordRedBase(job, check, { commit, ...report });
      const message = `These tests already fail on ${job.base.name}, so only new failures count: ${namesOf(report.failing)}.`;
      if (report.failing.length > 0) job.emit({ type: "warning", message });
    }
    return failures;
  });
}
