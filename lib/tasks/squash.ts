import type { Section } from "../agents/message.ts";
import { COMMIT_GATE } from "../journal/gates.ts";
import { parentsOnTopOf } from "../phases/execute/rewritten-branch.ts";
import type { Work } from "../phases/work.ts";
import { commitMessage } from "../story/assignment.ts";
import { type Blocked, blocked, isBlocked } from "../story/outcomes.ts";
import { recordOf } from "../story/store.ts";
import { oneLine } from "../text.ts";
import { untilApproved } from "./approve.ts";
import { NO_CHANGE } from "./branch.ts";
import { fix } from "./code.ts";
import type { Input } from "./documents.ts";
import type { Clear } from "./review-loop.ts";

export const DIFFSTAT = ["diff", "--no-ext-diff", "--no-textconv", "--no-relative", "--stat=100", "--stat-count=50"];

export interface Squashing<W> {
  /** Ask nobody. */
  autoCommit?: boolean;
  /** What the implementer is shown beside a rejection's reason. */
  from?: Input[];
  /** The review loop that the files must have cleared. Without one, a rejection's fix must pass the checks. */
  after?: Clear<W>;
}

export interface Squashed {
  kind: "squashed";
  commit: string;
}

/** The one commit that the branch is to become. Squashing changes nothing in it but `head`. */
interface Planned {
  head: string;
  parent: string;
  tree: string;
  message: string;
}

/** Turns the branch's checkpoint commits into one, once a person agrees. They stay under `refs/adscaile/kept/`. */
export async function squash<W extends Work>(work: W, squashing: Squashing<W> = {}): Promise<Squashed | Blocked> {
  const { autoCommit, from, after } = squashing;
  if (!(await work.isAhead())) return NO_CHANGE;
  const cleared = await after?.(work);
  if (isBlocked(cleared)) return cleared;

  const redo = async (round: W, feedback: Section): Promise<unknown> => {
    const fixed = await fix({ from, check: after === undefined })(round, feedback);
    return isBlocked(fixed) ? fixed : after?.(round);
  };
  let commit = await plan(work);
  const subject = async (): Promise<string> => {
    commit = await plan(work);
    return describe(work, commit);
  };
  const decision = autoCommit ? undefined : await untilApproved(work, COMMIT_GATE, subject, redo);
  if (isBlocked(decision)) return decision;

  // The branch may have moved while the run stood still, and the steps above were only replayed.
  const clearedNow = await after?.(work.scope(commit.tree.slice(0, 8)));
  if (isBlocked(clearedNow)) return clearedNow;
  const now = await plan(work);
  if (decision && now.tree !== commit.tree) return blocked("the files have changed since the commit was approved");
  return work.step(`squash-${now.head}`, () => replace(work, now));
}

async function plan(work: Work): Promise<Planned> {
  const { repo, story } = work;
  const head = await work.head();
  const parent = await repo.forkPoint(await work.base.tip(), head);
  const parts = story.subtasks.map((subtask) => `- ${oneLine(subtask)}`).join("\n");
  const message = work.journal.mask(`${commitMessage(work, story.key, story.title)}\n\n${parts}`).trim();
  return { head, parent, tree: await repo.treeOf(head), message };
}

async function describe({ repo }: Work, { parent, tree, message }: Planned): Promise<string> {
  return `${message}\n\n${await repo.git([...DIFFSTAT, parent, tree])}\n\nTo read it: git diff ${parent} ${tree}`;
}

/** The checkpoints get their ref first, and the branch moves in one write, so a crash anywhere loses nothing. */
async function replace(work: Work, { head, parent, tree, message }: Planned): Promise<Squashed> {
  const { repo, story } = work;
  const { pushed } = recordOf(work, story.key);
  const parents = pushed && (await repo.contains(head, pushed)) ? await parentsOnTopOf(work, pushed, head) : [parent];
  const present = await repo.git(["log", "-1", "--no-show-signature", "--format=%P%n%B", head]);
  if (head === pushed || present.trim() === `${parents.join(" ")}\n${message}`)
    return { kind: "squashed", commit: head };

  const commit = await repo.commit(tree, parents, `${message}\n`);
  const kept = await repo.keep(story.branch, head);
  await repo.git(["update-ref", "-m", "adscaile: squash", `refs/heads/${story.branch}`, commit, head]);
  work.emit({ type: "notice", message: `Squashed into ${commit.slice(0, 8)}. The checkpoints are kept as ${kept}.` });
  return { kind: "squashed", commit };
}
