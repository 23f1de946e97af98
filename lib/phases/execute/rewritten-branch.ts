// An agent may amend, squash or rebase its branch. `before` is where the branch stood when its call began.
import type { Store } from "../../journal/journal.ts";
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

/** By branch, the pushed commit on which an agent's call began. It outlasts a call that fails, gives up or is killed. */
function startedOn({ journal }: Work): Store<{ pushed: string; fork: string }> {
  return journal.facts("started-on-pushed");
}

/** Call it before an agent works. Gives the branch's tip. */
export async function noteStart(work: Work): Promise<string> {
  const [{ repo, story, base }, head] = [work, await work.head()];
  const { pushed } = recordOf(work, story.key);
  if (pushed && (await repo.contains(head, pushed))) {
    startedOn(work).set(story.branch, { pushed, fork: await repo.forkPoint(await base.tip(), pushed) });
  }
  return head;
}

/** The remote is never forced, so what an agent has made by amending a pushed commit becomes a commit on top of it. */
export async function keepOnPushed(work: Work, message: string): Promise<void> {
  const [{ repo, story, base }, head] = [work, await work.head()];
  const start = startedOn(work).get(story.branch);
  if (start === undefined) return;
  const { pushed, fork } = start;
  const isRewritten = pushed === recordOf(work, story.key).pushed && !(await repo.contains(head, pushed));
  // Otherwise the pushed commit would bring back what has been removed from the base.
  if (isRewritten && (await repo.contains(await base.tip(), fork))) {
    await recommit(work, head, await parentsOnTopOf(work, pushed, head), message);
  }
  startedOn(work).delete(story.branch);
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
