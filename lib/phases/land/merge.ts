import { Refused } from "../../errors.ts";
import { changesOf } from "../../git/changes.ts";
import type { StoryStatus } from "../../journal/events.ts";
import { approvalOf } from "../../story/approvals.ts";
import { type Assignment, assignmentOf, commitMessage } from "../../story/assignment.ts";
import { asBlocked, held, type Waiting, waiting } from "../../story/outcomes.ts";
import { storiesBelow } from "../../story/stack.ts";
import { approvedCommit } from "../../story/states.ts";
import { apply, news, recordOf, wakeUps } from "../../story/store.ts";
import { putDown, SENT_BACK, setStatus } from "../board.ts";
import { learnKnownFailures } from "../execute/baseline.ts";
import { BASE_REWRITTEN, holdsRemovedCommits } from "../execute/rewritten-base.ts";
import { forStory, type Landing, type LandingResult, type Run } from "../run.ts";
import { blockIfUnfit } from "../verify/fitness/examine.ts";
import { closeMerged } from "./close.ts";
import { handBack } from "./hand-back.ts";
import { approvalNeeded, show, waitOf } from "./in-review.ts";
import { hasLanded, trailer } from "./landed.ts";
import { listen } from "./listen.ts";
import { beginRepair, type Failure, repair, repairScope, withoutAgents } from "./repair.ts";
import { hold } from "./speak.ts";
import { sync } from "./sync.ts";
import { claimedElsewhere, wantedTicket } from "./ticket.ts";
import { bringUpToDate } from "./update.ts";

/** How often new comments are read between an approval and the merge, in one run. */
const READINGS = 5;

/** `stacked`: a story below it must land first. `found`: a person has landed it meanwhile. */
type MergeResult = Exclude<LandingResult, Failure> | { kind: "stacked" } | { kind: "found"; commit?: undefined };

/** Lands a reviewed story and closes its ticket, or says why it waits, or hands it back. */
export async function merge(given: Run, story: Assignment): Promise<void> {
  const run = { ...given, base: given.trunk };
  if (approvedCommit(recordOf(run, story.key))) wakeUps(run).delete(story.key);
  const result = await landOnceRead(run, story).catch(
    // The work is approved, and a forge that says no is no fault of it.
    (error: unknown): MergeResult => (error instanceof Refused ? held("attention", error.message) : asBlocked(error)),
  );
  run.stepAside();
  if (result.kind === "merged" || result.kind === "found")
    await closeMerged(run, story, approvedCommit(recordOf(run, story.key)), result.commit);
  if (result.kind === "stacked") setStatus(run, story, "reviewed", waitOf(run, story.key));
  if (result.kind === "needs-person") await hold(run, story, result.hold);
  if (result.kind === "waiting") putDown(run, story, result);
  if (result.kind === "blocked") await handBack(repairScope(run, story), story, result);
}

/** Merges every story that is reviewed and waits, as one batch, and then those that this or a person has freed. */
export async function mergeWaiting(run: Run): Promise<void> {
  await learnKnownFailures(run);
  const isFreed = ({ key }: StoryStatus): boolean =>
    wakeUps(run).get(key) === true && approvedCommit(recordOf(run, key)) !== undefined;
  let batch = run.board.with("reviewed");
  for (; batch.length > 0; batch = run.board.with("reviewed").filter(isFreed)) await mergeTogether(run, batch);
}

async function mergeTogether(run: Run, batch: StoryStatus[]): Promise<void> {
  const members = batch.map((status) => ({ status, ...Promise.withResolvers<void>() }));
  // The quickest would otherwise be checked alone. Nobody waits for one that drops out, or steps aside for a repair.
  const gathered = Promise.all(members.map(({ promise }) => promise));
  const givesWay = (): boolean =>
    news(run)
      .entries()
      .some(([key]) => !batch.some((status) => status.key === key));
  await run.all(
    members.map(async ({ status, resolve: arrive }) => {
      const land: Landing["land"] = async (candidate) => {
        arrive();
        await gathered;
        return run.landing.land(candidate);
      };
      const own: Run = { ...forStory(run, status.key), landing: { ...run.landing, land }, stepAside: arrive, givesWay };
      try {
        const ticket = await wantedTicket(run, status.key);
        if (ticket.kind === "waiting") return putDown(run, status, ticket);
        // People may have merged it into the story below, which has landed since.
        const isFreed =
          recordOf(run, status.key).base?.story && storiesBelow(run, recordOf(run, status.key)).length === 0;
        if (!isFreed || (await sync(own, ticket.story)) === "open") await merge(own, assignmentOf(run, ticket.story));
      } finally {
        arrive();
      }
    }),
  );
}

/** Nothing lands past a comment that no agent has read, or before the stories below it. */
async function landOnceRead(run: Run, given: Assignment): Promise<MergeResult> {
  for (let readings = 1; ; readings++) {
    const before = recordOf(run, given.key);
    const obstacle = await bringUpToDate(run, given);
    if (obstacle) return obstacle;
    const [story, record] = [assignmentOf(run, given), recordOf(run, given.key)];
    const shown = Bun.deepEquals(before, record) ? undefined : await show(run, story);
    if (shown && shown.kind !== "published") return shown;
    if (record.base?.story !== undefined) return (await approvalNeeded(run, story)) ?? { kind: "stacked" };

    const result = await landWithRepairs(run, story);
    const isToRead =
      !["merged", "found", "blocked"].includes(result.kind) && recordOf(run, story.key).state.kind === "reviewing";
    if (!isToRead || readings >= READINGS) return result;
  }
}

/** A repair holds the files that it conflicts in until it has landed, so that no other story undoes its work. */
async function landWithRepairs(run: Run, story: Assignment): Promise<MergeResult> {
  let failure: Failure | undefined;
  for (;;) {
    if (await holdsRemovedCommits(run, story)) return BASE_REWRITTEN;
    const record = recordOf(run, story.key);
    const [commit, tip] = [approvedCommit(record), await run.base.tip()];
    if (commit === undefined) return SENT_BACK;
    // Where there is a pull request, the forge says so.
    const mayHaveLanded = !record.pullRequest && (await run.base.isMovedByOthers(record.base?.commit));
    if (mayHaveLanded && (await hasLanded(run, story, commit))) return { kind: "found" };
    const changes = (await changesOf(run.repo, tip, commit)).map(({ path }) => path);
    const trial = failure || record.state.kind === "repairing" ? await run.repo.trialMerge(tip, commit) : undefined;
    const repairs = trial?.kind === "conflict" ? trial.files : [];

    const result = await run.holds.hold({ changes, repairs }, run.stepAside, async () => {
      let last = await repairAndLand(run, story, failure);
      // A red result needs no further files, and to let go of these would bring the conflict back.
      while (last.kind === "red" && repairs.length > 0) last = await repairAndLand(run, story, last);
      return last;
    });
    if (result.kind !== "conflict" && result.kind !== "red") return result;
    failure = result;
  }
}

/** Begins a repair for a failure, or goes on with one that was cut off. Then it tries to land. */
async function repairAndLand(run: Run, story: Assignment, failure: Failure | undefined): Promise<LandingResult> {
  // The wait for its files may have been long.
  const obstacle =
    failure &&
    ((await reasonNotToMerge(run, story, approvedCommit(recordOf(run, story.key)))) ??
      beginRepair(run, story, failure));
  if (obstacle) return obstacle;
  const { state } = recordOf(run, story.key);
  if (state.kind === "repairing") {
    const repaired = await repair(run, story, state.commit, state.repair);
    if (repaired.kind !== "approved") return repaired;
    const { commit } = repaired;
    const { ci, what } = state.repair.failure ?? {};
    const isFutile = ci && (await withoutAgents(run, state.commit, commit)).tree === (await run.repo.treeOf(commit));
    apply(run, story.key, {
      type: "approved",
      commit,
      seen: story.thread?.length ?? 0,
      futile: isFutile ? what : undefined,
    });
  }
  return land(run, story);
}

async function land(run: Run, story: Assignment): Promise<LandingResult> {
  const { key, title } = story;
  const commit = approvedCommit(recordOf(run, key));
  if (commit === undefined) return SENT_BACK;
  const obstacle =
    (await reasonNotToMerge(run, story, commit)) ??
    (await blockIfUnfit(run, story, commit)) ??
    (await approvalNeeded(run, story));
  if (obstacle) return obstacle;
  // Whatever it was held for is looked at anew.
  apply(run, key, { type: "approved", commit, seen: story.thread?.length ?? 0 });

  const range: [string, string] = [await run.base.tip(), commit];
  const changes = await changesOf(run.repo, ...range);
  run.emit({ type: "phase", phase: "merge" });
  const result = await run.landing.land({
    run,
    story,
    commit,
    message: run.journal.mask(`${commitMessage(run, key, title)}\n\n${trailer(key)}\n`),
    reasonNotToMerge: async (head) =>
      (await reasonNotToMerge(run, story, head)) ??
      (apply(run, key, { type: "landing-began" }) ? undefined : SENT_BACK),
  });
  if (result.kind === "merged") {
    const [files, lines] = [changes.map(({ path }) => path), changes.map(({ lines }) => lines ?? {})];
    run.emit({
      type: "landed",
      commit: result.commit,
      files,
      lines,
      ...(run.config.forge.method === "rebase" && { range }),
    });
  }
  return result;
}

/** Only the commit that was approved may land, only for the ticket that it was approved for, and with nothing more. */
async function reasonNotToMerge(run: Run, story: Assignment, commit: string | undefined): Promise<Waiting | undefined> {
  const ticket = (await claimedElsewhere(run, story.key)) ?? (await wantedTicket(run, story.key));
  if (ticket.kind === "waiting") return ticket;
  await listen(run, ticket.story);
  const record = recordOf(run, story.key);
  if (commit === undefined || approvedCommit(record) === undefined) return SENT_BACK;
  if (record.state.kind === "reviewing") return waiting("people have written something that no agent has read yet");
  if ((await run.repo.tipOf(story.branch)) !== commit) return waiting("its branch changed after the review");
  if (await holdsRemovedCommits(run, story)) return BASE_REWRITTEN;
  const isApproved = approvalOf(run, assignmentOf(run, ticket.story), commit) !== undefined;
  return isApproved ? undefined : waiting("its ticket changed after the review");
}
