import { approvalOf, lastApprovalOf } from "../../story/approvals.ts";
import { type Assignment, assignmentOf } from "../../story/assignment.ts";
import { type Blocked, type Execution, type Held, type Waiting, waiting } from "../../story/outcomes.ts";
import { approvedCommit } from "../../story/states.ts";
import { apply, recordOf } from "../../story/store.ts";
import { oneLine } from "../../text.ts";
import { SENT_BACK } from "../board.ts";
import { review } from "../execute/review.ts";
import { checkInQueueSlot, inSlot } from "../execute/setup.ts";
import type { Run } from "../run.ts";
import { check, checksDue } from "../verify/check.ts";
import { beginRepair, conflictSections, repair, repairScope, withoutAgents } from "./repair.ts";
import { followLower, onItsBase, waitsOffItsBase } from "./stacking.ts";

/** People may go on commenting while the reviewer reads. */
const ROUNDS = 10;

/**
 * Brings approved work up to date: with what people have said or committed since, and with the story below it. Gives
 * nothing once the story is approved as it now stands. A repair that only landing needs is left to `merge`.
 */
export async function bringUpToDate(run: Run, given: Assignment): Promise<Held | Waiting | Blocked | undefined> {
  const { key } = given;
  for (let round = 0; round < ROUNDS; round++) {
    const unplaced = await placeMovedBranch(run, assignmentOf(run, given));
    if (unplaced) return unplaced;
    const [record, story, own] = [recordOf(run, key), assignmentOf(run, given), onItsBase(run, key)];
    const { state } = record;
    const commit = approvedCommit(record);
    if (commit === undefined) return SENT_BACK;
    if (state.kind === "needs-person" && state.need.kind !== "answer" && state.need.about)
      return { kind: "needs-person", hold: state.need };
    if (state.kind === "repairing" && record.base?.story === undefined) return undefined;

    if (state.kind === "repairing" || state.kind === "reviewing") {
      const result = await (state.kind === "repairing"
        ? repair(own, story, commit, state.repair)
        : reviewAgain(own, story, commit));
      if (result.kind !== "approved") return result;
      apply(run, key, { type: "approved", commit: result.commit, seen: story.thread?.length ?? 0 });
      continue;
    }
    const followed = await followLower(run, story);
    if (followed.kind === "up-to-date") return undefined;
    if (followed.kind === "waiting") return followed;
    if (followed.kind === "updated" && !followed.isSame) apply(run, key, { type: "branch-changed" });
    else {
      const cause = followed.kind === "conflict" ? followed : await redOnLower(onItsBase(run, key), key);
      const spent = cause && beginRepair(run, story, cause);
      if (spent) return spent;
    }
  }
  return { ...waiting("it keeps changing, so it is left for the next run"), settled: true };
}

/**
 * A stacked branch that a person has moved gets its base before it is judged, or the reviewer would be shown the work of
 * others. A judgement that was made on another base is made again.
 */
async function placeMovedBranch(run: Run, story: Assignment): Promise<Held | Waiting | Blocked | undefined> {
  const { key, branch } = story;
  const before = recordOf(run, key);
  const commit = approvedCommit(before);
  if (before.base?.story === undefined || commit === undefined || before.state.kind === "repairing") return undefined;
  if ([commit, undefined].includes(await run.repo.tipOf(branch))) return undefined;

  const followed = await followLower(run, story);
  if (followed.kind === "waiting") return followed;
  const [record, tip] = [recordOf(run, key), await run.repo.resolve(`refs/heads/${branch}`)];
  if (followed.kind === "conflict") {
    apply(run, key, { type: "approved", commit, seen: story.thread?.length ?? 0 });
    return beginRepair(run, story, followed);
  }
  if (!Bun.deepEquals(record.base, before.base)) apply(run, key, { type: "branch-changed" });
  const reason = (await waitsOffItsBase(run, story))?.reason;
  const wayOut = `Land ${record.base?.story}.`;
  return reason ? { kind: "needs-person", hold: { kind: "review", reason, about: tip, wayOut } } : undefined;
}

/** On the base itself, landing runs the checks. */
async function redOnLower(run: Run, key: string) {
  const record = recordOf(run, key);
  const commit = record.base?.story && approvedCommit(record);
  if (!commit || (await checksDue(run, commit)).length === 0) return undefined;
  const result = await checkInQueueSlot(run.scope(`/queue/${commit}`), commit);
  return result.kind === "red" ? result : undefined;
}

/** Has the reviewer read new comments, or judge new commits. Only a comment can set the implementer to work. */
function reviewAgain(run: Run, story: Assignment, approved: string): Promise<Execution | Held> {
  const outdated = (reason: string): Waiting => {
    apply(run, story.key, { type: "outdated" });
    return { ...waiting(reason), settled: false };
  };
  const last = lastApprovalOf(run, story, approved);
  if (!last) return Promise.resolve(outdated("its ticket changed after the review"));
  const hasComments = approvalOf(run, story, approved) === undefined;
  const name = [approved, recordOf(run, story.key).pushed].map((commit) => commit?.slice(0, 8));
  const job = repairScope(run, story).scope(`review-${name.join("-")}-${story.thread?.length}`);
  run.stepAside();
  return job.once("review", () =>
    inSlot(job, story, async (work): Promise<Execution | Held> => {
      const tip = await work.step("tip", work.head);
      const isChanged = tip !== approved;
      const red = isChanged ? await work.step("check", () => check(work, work.slot, tip)) : undefined;
      if (red?.kind === "red")
        return hasComments ? outdated(`with the new commits, ${red.reason}`) : heldAt(tip, red.reason);

      const news = [
        hasComments && "people have written the last messages of the thread",
        isChanged && "a person or a merge has changed the branch, as shown below",
      ];
      const text = `The branch was approved. Since then, ${news.filter(Boolean).join(", and ")}.`;
      // Where the work below has been rewritten or squashed, only the whole diff says what this story brings.
      const isOnSameBase = !last.base || (await work.repo.contains(await work.base.tip(), last.base));
      const before = async (): Promise<string> => (await withoutAgents(work, approved, tip)).tree;
      const state = isChanged && isOnSameBase ? await work.step("before", before) : undefined;
      const conflicts = state ? await conflictSections(work, approved, tip) : [];
      const result = await review(work, {
        state,
        sections: [{ title: "Why this is reviewed again", text }, ...conflicts],
        onlyOnce: !hasComments,
      });
      return result.kind === "blocked" && !hasComments ? heldAt(tip, result.detail ?? result.reason) : result;
    }),
  );
}

function heldAt(about: string, what: string): Held {
  const reason = `the commits that were added to its branch are not ready: ${oneLine(what, 1500)}`;
  const wayOut = "Push a fix, or write a comment that asks the agent for one.";
  return { kind: "needs-person", hold: { kind: "review", reason, about, wayOut } };
}
