import type { PullRequest } from "../../services/forge.ts";
import { lastApprovalOf } from "../../story/approvals.ts";
import { type Assignment, commitMessage } from "../../story/assignment.ts";
import { blocked, CLOSED, type Held, held, type Waiting } from "../../story/outcomes.ts";
import { apply, recordOf } from "../../story/store.ts";
import { digest } from "../../text.ts";
import { BASE_REWRITTEN, holdsRemovedCommits } from "../execute/rewritten-base.ts";
import type { Hosting, Published, Run } from "../run.ts";
import { blockIfUnfit } from "../verify/fitness/examine.ts";
import { describe } from "./description.ts";
import { say } from "./speak.ts";
import { onItsBase, targetOf } from "./stacking.ts";

type Obstacle = Exclude<Published, { kind: "published" }>;

export const HEAD_MOVED: Waiting = {
  kind: "waiting",
  reason: "someone else has pushed to its branch, so it is not merged. The next run checks and reviews their commits",
  settled: true,
};

/**
 * Pushes a story's branch and opens or updates its pull request. With `draft`, which says why it is one, the pull
 * request is not to be merged.
 */
export async function publishPullRequest(
  run: Run,
  hosting: Hosting,
  story: Assignment,
  draft?: string,
): Promise<{ kind: "published"; pullRequest: PullRequest } | Obstacle> {
  const { key, title, branch } = story;
  const commit = await run.repo.resolve(`refs/heads/${branch}`);
  const { pullRequest: known } = recordOf(run, key);
  const link = known && { id: known.id, url: known.url };
  const base = targetOf(run, key);
  const body = describe(run, story, draft, draft === undefined ? lastApprovalOf(run, story, commit) : undefined);
  const written = digest(body);
  const isAimed = (known?.base ?? run.trunk.name) === base;
  const isCurrent = known?.describes === commit && (known.written ?? written) === written && isAimed;
  if (link && (known.mergedBelow || (isCurrent && draft === undefined)))
    return { kind: "published", pullRequest: link };

  const state = link && (await hosting.forge.state(link));
  if (link && state?.kind === "merged") return { kind: "published", pullRequest: link };
  if (state?.kind === "closed") return CLOSED;
  // The new target comes first, so that the push starts its CI.
  const astray = link && !isAimed ? await aim(run, hosting, key, link, base) : undefined;
  if (astray) return astray;
  const open = state?.kind === "open" ? state : undefined;
  const approved = open?.people.approved === true && open.people.requests.length === 0;
  const wasThere = recordOf(run, key).pushed === commit;
  const obstacle = await push(onItsBase(run, key), hosting, story, commit, approved);
  // One that is open must not look ready, even if the newest work may not be pushed to it.
  if (obstacle && !(obstacle.kind === "blocked" && open && draft !== undefined)) return obstacle;

  const pullRequest = await hosting.forge.propose({
    branch,
    base,
    title: run.journal.mask(commitMessage(run, key, title)),
    body,
    // An adapter that keeps no mark of who made a draft would undo a person's.
    draft:
      draft !== undefined ||
      (hosting.forge.comments === undefined && open?.draft === true && known?.describes !== undefined),
    reviewers: run.config.forge.reviewers,
  });
  const describes = draft === undefined ? commit : undefined;
  apply(run, key, { type: "pull-request-seen", pullRequest: { ...pullRequest, describes, approved, base, written } });
  if (obstacle) return obstacle;
  if (pullRequest.id !== known?.id) run.emit({ type: "proposed", url: pullRequest.url });
  if (approved && known?.describes !== commit) {
    const isSame = recordOf(run, key).updatedFrom?.includes(known?.describes ?? "");
    const what = isSame
      ? `It merges \`${base}\` in, and leaves this change as it was.`
      : "It changes the work, and a model has reviewed it. Please look again.";
    // People may have approved after a push of their own.
    const text =
      wasThere && !isSame
        ? `The branch has moved to ${commit}, which a model has reviewed. If you approved before that push, please look again.`
        : `${commit} was pushed after your approval. ${what}`;
    await say(run, key, "pull-request", { id: `pushed ${commit}`, text });
  }
  return { kind: "published", pullRequest };
}

/** A stacked pull request that targets the base would bring the work below in with it, whoever pointed it there. */
async function aim(
  run: Run,
  { forge, remote }: Hosting,
  key: string,
  link: PullRequest,
  base: string,
): Promise<Held | undefined> {
  const isStacked = base !== run.trunk.name;
  if (isStacked && (await remote.fetch(base)) === undefined) {
    const reason = `its pull request ${link.url} stands on ${base}, which has been deleted, and so shows that work too`;
    return held("attention", reason, "Answer on the ticket of the story below, and this follows it.");
  }
  if (!(await forge.retarget?.(link, base))) {
    const reason = `its pull request ${link.url} could not be pointed at ${base}`;
    return held("attention", reason, "Change its target by hand.");
  }
  if (!isStacked || recordOf(run, key).pullRequest?.base !== run.trunk.name) return undefined;
  const text = `This targets \`${base}\` again, because it builds on that work. It gets \`${run.trunk.name}\` as its target once that has landed.`;
  await say(run, key, "pull-request", { id: `aimed at ${base}`, text });
}

async function push(
  run: Run,
  { remote }: Hosting,
  story: Assignment,
  commit: string,
  isApproved: boolean,
): Promise<Obstacle | undefined> {
  const { key, branch } = story;
  const { pushed, repairs, updatedFrom, thread, pullRequest } = recordOf(run, key);
  const theirs = await remote.fetch(branch);
  if (theirs !== commit) {
    if (theirs !== undefined && theirs !== pushed) return HEAD_MOVED;
    if (theirs !== undefined && !(await run.repo.contains(commit, theirs))) {
      const cure = `Force-push it yourself, or run \`git merge -s ours ${theirs.slice(0, 8)}\` on it`;
      return blocked(`${branch} was rewritten after it was pushed, and the runner never forces a push. ${cure}`);
    }
    // A person may have pushed since the comment, and the runner has not.
    const seen = [theirs, pullRequest?.describes ?? theirs];
    const isAskedFor = thread.some((message) => seen.includes(message.commit));
    const isUnasked = isApproved && commit !== repairs.endedOn && updatedFrom === undefined && !isAskedFor;
    if (isUnasked && !(theirs && (await addsOnlyMerges(run, theirs, commit)))) {
      const reason = `people have approved its pull request, so the newer commits on ${branch} are not pushed. Push or drop them`;
      return held("attention", reason, "Write a comment that asks for the newer commits, or merge it as it is.");
    }
    if (await holdsRemovedCommits(run, story)) return BASE_REWRITTEN;
    const unfit = await blockIfUnfit(run, story, commit);
    if (unfit) return unfit;
    const result = await remote.push(branch, commit);
    if (result.kind === "moved") return HEAD_MOVED;
    if (result.kind === "refused") return blocked(`the push was refused: ${result.reason}`, { symptom: result.reason });
  }
  apply(run, key, { type: "pushed", commit });
}

/** As when a stacked branch to which a person has pushed follows the story below. */
async function addsOnlyMerges({ repo }: Run, pushed: string, commit: string): Promise<boolean> {
  const others = await repo.git(["rev-list", "--first-parent", "--no-merges", "-1", `${pushed}..${commit}`]);
  return others === "" && repo.contains(commit, pushed);
}
