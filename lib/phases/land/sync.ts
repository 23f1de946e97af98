// Turns what people have done on the tracker, on the forge and in git into events.
import type { Story } from "../../services/tracker.ts";
import { approvalOf, lastApprovalOf } from "../../story/approvals.ts";
import { type Assignment, assignmentOf } from "../../story/assignment.ts";
import { type Approved, CLOSED } from "../../story/outcomes.ts";
import { approvedCommit, isHandedBack, judgedCommit } from "../../story/states.ts";
import { apply, recordOf } from "../../story/store.ts";
import type { Run } from "../run.ts";
import { closeMerged } from "./close.ts";
import { handBack } from "./hand-back.ts";
import { hasLanded } from "./landed.ts";
import { listen } from "./listen.ts";
import { repairScope } from "./repair.ts";
import { sayWait } from "./speak.ts";

/** It ends the story if people have merged its work, or closed its pull request. */
export async function sync(run: Run, ticket: Story): Promise<"open" | "ended"> {
  const { key } = ticket;
  const story = assignmentOf(run, ticket);
  const approval = await approvalOfBranch(run, story);
  const before = recordOf(run, key);
  const [commit, wasHandedBack] = [approvedCommit(before) ?? approval?.commit, isHandedBack(before)];
  // The answer may be on a closed pull request, which is about to be forgotten.
  if (wasHandedBack && before.pullRequest && ticket.status !== "done") await listen(run, ticket);
  const state = await run.landing.sync(run, ticket);
  if (state === "merged" || (commit && (await hasLanded({ ...run, base: run.trunk }, story, commit)))) {
    if (approval) adopt(run, approval);
    await warnOfLaterCommits(run, story, commit);
    await closeMerged(run, story, commit);
    return "ended";
  }
  if (ticket.status === "done") return "open";
  if (state === "closed") {
    await handBack(repairScope(run, story), story, CLOSED);
    return "ended";
  }
  await noteNewCommits(run, story);
  await listen(run, ticket);
  if (wasHandedBack && !isHandedBack(recordOf(run, key))) await run.tracker.mark(key, { status: "todo", reopen: true });
  await sayIfLeftAlone(run, ticket);
  return "open";
}

async function warnOfLaterCommits(run: Run, { key, branch }: Assignment, landed?: string): Promise<void> {
  const { repo, trunk } = run;
  const tip = await repo.tipOf(branch);
  if (!tip || !landed || (await repo.contains(landed, tip)) || (await repo.hasChangeOf(await trunk.tip(), tip))) return;
  run.emit({
    type: "warning",
    message: `${key} has been merged without the later commits of ${branch}, which is kept.`,
  });
}

/** Whoever reads the pull request does not see what has happened on its ticket. */
async function sayIfLeftAlone(run: Run, { key, taken, ready }: Story): Promise<void> {
  const record = recordOf(run, key);
  if (!approvedCommit(record) || record.named || run.board.named.has(key) || (ready && !taken)) return;
  if (record.pullRequest?.mergedBelow) return;
  await sayWait(run, key, {
    reason: `its ticket ${taken ?? "is no longer open to agents"}`,
    wayOut: "Undo that on the ticket, or merge it yourself.",
  });
}

async function noteNewCommits(run: Run, story: Assignment): Promise<void> {
  const [record, tip] = [recordOf(run, story.key), await run.repo.tipOf(story.branch)];
  const known = judgedCommit(record);
  if (record.state.kind === "repairing" || !known || !tip || tip === known) return;
  // A person has taken all work out of it.
  if (tip === record.base?.commit || (await run.repo.contains(await run.trunk.tip(), tip)))
    return void apply(run, story.key, { type: "outdated" });
  // A crash may have come between an update of the branch and its record.
  const approval = approvalOf(run, story, tip);
  apply(
    run,
    story.key,
    approval ? { type: "approved", commit: tip, seen: approval.seen ?? 0 } : { type: "branch-changed" },
  );
}

/** The approval of the branch's tip. A branch that an agent is at work on has moved on from its approval. */
export async function approvalOfBranch(run: Run, story: Assignment): Promise<Approved | undefined> {
  const [record, tip] = [recordOf(run, story.key), await run.repo.tipOf(story.branch)];
  const commit = approvedCommit(record);
  if (tip === undefined) return undefined;
  return approvalOf(run, story, tip) ?? (commit ? lastApprovalOf(run, story, commit) : undefined);
}

/** So that this run's report has the findings and the proof. */
export function adopt(run: Run, { commit, findings, evidence, criteria, hold, accounts }: Approved): void {
  run.emit({ type: "adopted", commit, findings, evidence, criteria, hold, accounts });
}
