import { changesOf } from "../../../git/changes.ts";
import { type Commit, commitsOf, type FileVersion, holdsChange } from "../../../git/commits.ts";
import type { Job } from "../../../journal/job.ts";
import { isHeldByReviewer } from "../../../story/approvals.ts";
import { CLOSED } from "../../../story/outcomes.ts";
import { restOfStack } from "../../../story/stack.ts";
import { approvedCommit, type StoryRecord } from "../../../story/states.ts";
import { openRecords } from "../../../story/store.ts";
import { type Finding, releasable } from "./contents.ts";

type Keeper = Pick<Job, "repo" | "journal">;

/** Another story's work that may not land by itself, and that this branch has taken in. A stack has its own rules. */
export async function findWithheldWork(job: Keeper, key: string, base: string, commits: Commit[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  const newest = newestVersions(commits);
  for (const other of openRecords(job).filter((record) => record.key !== key)) {
    const tip = (await mergedTip(job, other, commits)) ?? (await copiedTip(job, other, base, newest));
    if (tip === undefined || restOfStack(job, key).some((record) => record.key === other.key)) continue;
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

/** The newest of these commits that is the other story's work, if it waits for a person or a person has sent it back. */
async function mergedTip(job: Keeper, other: StoryRecord, commits: Commit[]): Promise<string | undefined> {
  const approved = approvedCommit(other);
  const isClosed = other.state.kind === "needs-person" && other.state.need.reason === CLOSED.reason;
  const tips = [approved, isClosed && other.pushed, ...sentBack(other)].filter((tip) => typeof tip === "string");
  if (tips.length === 0) return undefined;
  const isWithheld = (tip: string): boolean =>
    tip !== approved || other.state.kind === "needs-person" || isHeldByReviewer(job, tip);

  const whole = commits.findLast(({ id }) => tips.includes(id))?.id;
  if (whole !== undefined) return isWithheld(whole) ? whole : undefined;
  // Git does not say on which of two branches a commit was made. Its subject does.
  const named = commits.filter(({ message }) =>
    message
      .split("\n", 1)[0]
      ?.split(/[\s:#()[\]]+/)
      .includes(other.key),
  );
  for (const { id } of named.toReversed()) {
    for (const tip of tips) if (await job.repo.contains(tip, id)) return isWithheld(tip) ? id : undefined;
  }
}

/** The other story's rejected work, if all of it is here without its commits, as after a squash or a cherry-pick. */
async function copiedTip(
  { repo }: Keeper,
  other: StoryRecord,
  base: string,
  newest: Map<string, FileVersion>,
): Promise<string | undefined> {
  const tip = approvedCommit(other) ? undefined : sentBack(other).at(-1);
  const changes = tip ? await changesOf(repo, base, tip).catch(() => []) : [];
  if (!tip || changes.length === 0 || !changes.every(({ path }) => newest.has(path))) return undefined;
  const theirs = newestVersions(await commitsOf(repo, base, tip));
  for (const { path } of changes) {
    const [ours, rejected] = [newest.get(path), theirs.get(path)];
    if (!ours || !rejected || !(await holdsChange(repo, ours, rejected, "all"))) return undefined;
  }
  return tip;
}

function sentBack({ thread }: StoryRecord): string[] {
  return thread.flatMap(({ kind, commit }) =>
    commit && (kind === "rejection" || kind === "change-request") ? commit : [],
  );
}

function newestVersions(commits: Commit[]): Map<string, FileVersion> {
  return new Map(commits.flatMap(({ files }) => files.map((file) => [file.path, file])));
}
