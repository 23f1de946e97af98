import { changesOf } from "../git/changes.ts";
import type { Job } from "../journal/job.ts";
import type { Store } from "../journal/journal.ts";
import { digest, oneLine } from "../text.ts";
import { type Assignment, ticketDigest } from "./assignment.ts";
import { type Account, type Approved, type Blocked, blocked } from "./outcomes.ts";
import { type Keeper, recordOf } from "./store.ts";

function approvals({ journal }: Keeper): Store<Approved> {
  return journal.facts("approval");
}

export function approvedCommits(keeper: Keeper): string[] {
  return approvals(keeper)
    .entries()
    .map(([, { commit }]) => commit);
}

/** The stored approval of this commit for this ticket text, whatever has been said since. Any run may use it. */
export function lastApprovalOf(keeper: Keeper, story: Assignment, commit: string): Approved | undefined {
  return approvals(keeper).get(`${commit} ${ticketDigest(story)}`);
}

/** The same, provided that its reviewer was given the whole thread. */
export function approvalOf(keeper: Keeper, story: Assignment, commit: string): Approved | undefined {
  const approval = lastApprovalOf(keeper, story, commit);
  return (approval?.seen ?? 0) >= (story.thread?.length ?? 0) ? approval : undefined;
}

/** Whether a reviewer has left a decision about this commit to a person. */
export function isHeldByReviewer(keeper: Keeper, commit: string): boolean {
  return approvals(keeper)
    .entries(`${commit} `)
    .some(([, { hold }]) => hold !== undefined);
}

/** For an approval whose reviewer was given this assignment. */
export function recordApproval(keeper: Keeper, story: Assignment, approval: Approved): void {
  storeApproval(keeper, story, { ...approval, seen: story.thread?.length ?? 0 });
}

export function storeApproval(keeper: Keeper, story: Assignment, approval: Approved): void {
  approvals(keeper).set(`${approval.commit} ${ticketDigest(story)}`, approval);
}

/** A task's whole-ticket reviews that passed, by its key and the files' tree, since a squash keeps the tree. */
export function taskReviews({ journal }: Keeper): Store<Approved> {
  return journal.facts("task-review");
}

export function reviewedState(story: Assignment, tree: string): string {
  return digest([story.key, tree, ticketDigest(story), story.thread?.length ?? 0]);
}

/** The review that a committed task has had of its files as they are. Doubtful work has none that counts. */
export async function reviewOfTask(job: Job, story: Assignment): Promise<Approved | undefined> {
  const [{ state }, commit] = [recordOf(job, story.key), await job.repo.resolve(`refs/heads/${story.branch}`)];
  if (state.kind !== "committed" || state.doubtful) return undefined;
  const passed = taskReviews(job).get(reviewedState(story, await job.repo.treeOf(commit)));
  return passed && { ...passed, commit };
}

/** What is known of the work that was approved at this tip, for whichever text of the ticket. */
export async function approvedWorkOf(
  job: Job,
  key: string,
  tip: string | undefined,
): Promise<{ accounts: Account[]; files: string[] }> {
  const approval = tip === undefined ? undefined : approvals(job).entries(`${tip} `)[0]?.[1];
  const base = approval?.base ?? recordOf(job, key).base?.commit;
  // Git may have pruned the commits of a story that merged long ago.
  const changes = base && tip ? await changesOf(job.repo, base, tip).catch(() => []) : [];
  return { accounts: approval?.accounts ?? [], files: changes.map(({ path }) => path) };
}

/** It is the same for two commits of the same work, as before and after a merge of the base. */
export async function changeDigest(repo: Job["repo"], base: string, commit: string): Promise<string> {
  return digest(await changesOf(repo, base, commit));
}

/**
 * No reviewer overrules a person: a change that they rejected stays rejected, until they answer a hand-back that came
 * after it.
 */
export async function stillRejected(
  work: Job & { story: Assignment; head(): Promise<string> },
): Promise<Blocked | undefined> {
  const { repo, story } = work;
  const thread = story.thread ?? [];
  const lastAnswer = thread.findLastIndex(({ kind }) => kind === "answer" || kind === "comment");
  const answered = thread.findLastIndex(({ kind }, index) => kind === "question" && index < lastAnswer);
  const base = await work.base.tip();
  for (const { kind, commit, change, text } of thread.slice(answered + 1).reverse()) {
    if (kind !== "rejection" || commit === undefined || (await repo.find(`${commit}^{commit}`)) === undefined) continue;
    const rejected = change ?? (await changeDigest(repo, base, commit));
    if (rejected === (await changeDigest(repo, base, await work.head())))
      return blocked(`a person rejected this work, and nothing has changed since: ${oneLine(text)}`, { detail: text });
  }
}
