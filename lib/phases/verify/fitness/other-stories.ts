import { type Commit, commitsOf } from "../../../git/commits.ts";
import type { Job } from "../../../journal/job.ts";
import { isHeldByReviewer } from "../../../story/approvals.ts";
import { restOfStack } from "../../../story/stack.ts";
import { approvedCommit, type StoryRecord } from "../../../story/states.ts";
import { openRecords } from "../../../story/store.ts";
import { type Finding, releasable } from "./contents.ts";

type Keeper = Pick<Job, "repo" | "journal">;

/** Another story's work that may not land by itself, and that has been merged into this branch. A stack has its own rules. */
export async function findWithheldWork(job: Keeper, key: string, base: string, commits: Commit[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const other of openRecords(job).filter((record) => record.key !== key)) {
    const tip = commits.findLast(({ id }) => isWithheld(job, other, id))?.id;
    if (tip === undefined || restOfStack(job, key).some((record) => record.key === other.key)) continue;
    for (const { id: commit, files } of await commitsOf(job.repo, base, tip)) {
      const sources = files.map((file) => ({ commit, where: `${file.path} [${other.key}]`, file }));
      findings.push(...sources.map((source) => releasable("withheld-work", source, tip)));
    }
  }
  return findings;
}

/** It waits for a person, or a person has sent it back. */
function isWithheld(job: Keeper, record: StoryRecord, commit: string): boolean {
  const approved = approvedCommit(record);
  if (approved === commit) return record.state.kind === "needs-person" || isHeldByReviewer(job, commit);
  return record.thread.some(
    (message) => (message.kind === "rejection" || message.kind === "change-request") && message.commit === commit,
  );
}
