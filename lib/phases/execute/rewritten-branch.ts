// An agent may amend, squash or rebase its branch. `before` is where the branch stood when its call began.
import { recordOf } from "../../story/store.ts";
import { removedForkPoint } from "../verify/fork-point.ts";
import type { Work } from "../work.ts";

/** An agent that squashes its branch after the base was rewritten makes the removed commits its own. This parts them again. */
export async function keepOnForkPoint(work: Work, before: string, message: string): Promise<void> {
  const [{ repo, story }, head] = [work, await work.head()];
  const removed = await removedForkPoint(work, story, before);
  if (removed === undefined || (await repo.contains(head, removed))) return;
  await recommit(work, head, [removed], message);
}

/** The remote is never forced, so what an agent has made by amending a pushed commit becomes a commit on top of it. */
export async function keepOnPushed(work: Work, before: string, message: string): Promise<void> {
  const [{ repo, story }, head] = [work, await work.head()];
  const { pushed } = recordOf(work, story.key);
  if (!pushed || (await repo.contains(head, pushed)) || !(await repo.contains(before, pushed))) return;
  await recommit(work, head, await parentsOnTopOf(work, pushed, head), message);
}

/** The parents of one commit that has the files of `head`, and can be pushed without force. */
export async function parentsOnTopOf({ repo, base }: Work, pushed: string, head: string): Promise<string[]> {
  const fork = await repo.forkPoint(await base.tip(), head);
  return (await repo.contains(pushed, fork)) ? [pushed] : [pushed, fork];
}

/** Gives the branch's files other parents. */
async function recommit(
  { repo, story, journal }: Work,
  head: string,
  parents: string[],
  message: string,
): Promise<void> {
  await repo.keep(story.branch, head);
  const commit = await repo.commit(await repo.treeOf(head), parents, journal.mask(message));
  await repo.git(["update-ref", `refs/heads/${story.branch}`, commit, head]);
}
