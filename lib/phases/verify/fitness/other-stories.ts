import { type Commit, commitsOf, holdsChange } from "../../../git/commits.ts";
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
    const tip = withheldTip(job, other, commits);
    if (tip === undefined || restOfStack(job, key).some((record) => record.key === other.key)) continue;
    const newest = new Map(commits.flatMap(({ files }) => files.map((file) => [file.path, file])));
    for (const { id: commit, files } of await commitsOf(job.repo, base, tip)) {
      for (const theirs of files) {
        const ours = newest.get(theirs.path);
        const file = ours && (await holdsChange(job.repo, ours, theirs)) ? ours : theirs;
        findings.push(releasable("withheld-work", { commit, where: `${file.path} [${other.key}]`, file }, tip));
      }
    }
  }
  return findings;
}

/** The newest of these commits that is the story's work, if it waits for a person or a person has sent it back. */
function withheldTip(job: Keeper, record: StoryRecord, commits: Commit[]): string | undefined {
  const approved = approvedCommit(record);
  const sentBack = record.thread.flatMap(({ kind, commit }) =>
    kind === "rejection" || kind === "change-request" ? [commit] : [],
  );
  const tip = commits.findLast(({ id }) => id === approved || sentBack.includes(id))?.id;
  if (tip === undefined || tip !== approved) return tip;
  return record.state.kind === "needs-person" || isHeldByReviewer(job, tip) ? tip : undefined;
}
