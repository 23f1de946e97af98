import type { PullRequest } from "../../services/forge.ts";
import type { Story } from "../../services/tracker.ts";
import { assignmentOf, commitMessage } from "../../story/assignment.ts";
import { approvedCommit, type StoryRecord } from "../../story/states.ts";
import { apply, recordOf } from "../../story/store.ts";
import type { Message } from "../../story/thread.ts";
import type { Hosting, Landing, Run } from "../run.ts";

/**
 * Takes in what people have done on the forge to a story's branch and pull request: a merge, commits of their own,
 * requests for changes. It needs no record of an earlier run, so a fresh clone can take over.
 */
export async function syncPullRequest(run: Run, hosting: Hosting, ticket: Story): ReturnType<Landing["sync"]> {
  const { key, branch } = assignmentOf(run, ticket);
  const record = recordOf(run, key);
  const known = record.pullRequest;
  const link = known ? { id: known.id, url: known.url } : await hosting.forge.find(branch, run.trunk.name);
  const state = link && (await hosting.forge.state(link));
  const lower = record.base?.story && recordOf(run, record.base.story);
  if (known && lower && state?.kind === "merged" && state.base !== undefined && state.base !== run.trunk.name) {
    return mergedBelow(run, key, known, lower, state.commit);
  }
  // A ticket that is to do again, although its pull request was merged, has been reopened.
  if (state?.kind === "merged" && (known || (record.pushed === undefined && ticket.status === "in-review"))) {
    apply(run, key, { type: "pull-request-seen", pullRequest: known ?? link });
    await run.trunk.fetch();
    return "merged";
  }

  await adoptRemoteBranch(run, hosting, key, branch);
  if (!link || state?.kind !== "open") {
    if (known && approvedCommit(record)) return "closed";
    // A story that comes back to its implementer gets a new pull request.
    if (known && record.thread.length > 0) apply(run, key, { type: "pull-request-seen", pullRequest: undefined });
    return "open";
  }
  const { approved, requests } = state.people;
  // A forge may move a stacked pull request when a branch is deleted. Any other was moved on purpose.
  const base = (lower && state.base) || known?.base;
  apply(run, key, {
    type: "pull-request-seen",
    pullRequest: { ...known, ...link, base, approved: approved && requests.length === 0 },
  });
  const commit = await run.repo.tipOf(branch);
  const asked = requests.map(({ id, text, author = "a reviewer", at = Date.now() }): Message => {
    const words = hosting.forge.comments ? "Changes are requested. This person's comments say which." : text;
    return { kind: "change-request", id, text: words, author, at, commit };
  });
  apply(run, key, { type: "changes-requested", requests: asked });
  return "open";
}

/** A pull request that a person merged into the branch below lands with that story, unless that one had landed already. */
async function mergedBelow(
  run: Run,
  key: string,
  known: PullRequest,
  lower: StoryRecord,
  commit: string,
): Promise<"open" | "merged"> {
  const landed = lower.state.kind === "merged" ? lower.state.tip : undefined;
  if (landed && (await run.repo.contains(landed, commit))) return "merged";
  apply(run, key, {
    type: "pull-request-seen",
    pullRequest: lower.state.kind === "merged" ? undefined : { ...known, mergedBelow: true },
  });
  return "open";
}

/** What someone else has pushed becomes the branch. Commits of ours that cannot join it are kept under another name. */
async function adoptRemoteBranch(run: Run, { remote }: Hosting, key: string, branch: string): Promise<void> {
  const { repo } = run;
  const [theirs, ours] = [await remote.fetch(branch), await repo.tipOf(branch)];
  const { pushed } = recordOf(run, key);
  if (theirs === undefined || (ours !== undefined && theirs === pushed)) return;

  // Then it is our own push, which a crash kept us from noting.
  const isOurs =
    ours !== undefined && (await repo.contains(ours, theirs)) && (await repo.contains(theirs, pushed ?? theirs));
  if (!isOurs) {
    if (ours !== undefined && (await repo.checkoutOf(branch))) return;
    const kept = await repo.moveBranch(branch, (await withApprovedWork(run, key, ours, theirs)) ?? theirs);
    const message = `${branch} has other commits on the remote, and follows those. What we had is kept as ${kept}.`;
    if (kept) run.emit({ type: "warning", message });
  }
  apply(run, key, { type: "pushed", commit: theirs });
}

/** A person's ordinary push has overtaken approved work that was about to be pushed. Both are wanted. */
async function withApprovedWork(
  run: Run,
  key: string,
  ours: string | undefined,
  theirs: string,
): Promise<string | undefined> {
  const [{ repo }, record] = [run, recordOf(run, key)];
  if (!ours || ours !== approvedCommit(record) || !record.pushed) return undefined;
  if (!(await repo.contains(theirs, record.pushed)) || (await repo.contains(theirs, ours))) return undefined;
  const trial = await repo.trialMerge(ours, theirs);
  if (trial.kind === "conflict" || trial.tree === (await repo.treeOf(theirs))) return undefined;
  return repo.commit(trial.tree, [ours, theirs], commitMessage(run, key, "merge what was pushed meanwhile"));
}
