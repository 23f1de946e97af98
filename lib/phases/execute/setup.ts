import { ask, type Reply } from "../../agents/ask.ts";
import { shorten } from "../../agents/reference.ts";
import type { Job } from "../../journal/job.ts";
import { isInside } from "../../process/files.ts";
import { salvage } from "../../slots/salvage.ts";
import type { Slot, Target } from "../../slots/slot.ts";
import { type Assignment, commitMessage } from "../../story/assignment.ts";
import { type Blocked, blocked, type Waiting, waiting } from "../../story/outcomes.ts";
import { digest, listed, oneLine } from "../../text.ts";
import { forStory } from "../run.ts";
import { type CheckResult, check } from "../verify/check.ts";
import { type Work, workIn } from "../work.ts";
import { hasPreCommitHook, runPreCommitHook } from "./commit-hooks.ts";
import { goesOnWithoutSetup } from "./failed-setup.ts";
import { mergeBaseIntoBranch } from "./merge-base.ts";
import { keepOnPushed } from "./rewritten-branch.ts";

const BASE_NEEDS_REPAIR = "setup-fails-on-base";

type Result = { kind: string } | undefined;

/** Leases a slot, puts the story's branch in it, up to date with the base, and hands it to `use`. */
export async function setup<T extends Result>(
  job: Job,
  story: Assignment,
  use: (work: Work) => Promise<T>,
): Promise<T | Blocked | Waiting> {
  return inSlot(forStory(job, story.key), story, async (work, baseTip) => {
    const merged = story.frozen ? undefined : await mergeBaseIntoBranch(work.scope("catch-up"), baseTip);
    return merged?.kind === "blocked" ? merged : use(work);
  });
}

/** The same, with the branch left as it is. `baseTip` is where the base stood at the checkout. */
export async function inSlot<T extends Result>(
  job: Job,
  story: Assignment,
  use: (work: Work, baseTip: string) => Promise<T>,
): Promise<T | Blocked | Waiting> {
  const { key, title, branch } = story;
  const obstacle = (await heldElsewhere(job, branch)) ?? (await nameTaken(job, branch));
  if (obstacle) return obstacle;
  return job.slots.lease({ branch }, async (slot) => {
    job.emit({ type: "phase", phase: "setup" });
    const salvageMessage = commitMessage(job, key, `${title} (unfinished)`);
    const commit = await job.base.tip();
    const failure = await enter(job, slot, { commit, branch, story: key, salvageMessage });
    if (failure) return failure;
    const work = await workIn(job, story, slot);
    const result = await use(work, commit);
    if (result?.kind === "blocked" && !job.base.ref.startsWith("refs/heads/")) await readyAsDraft(work, salvageMessage);
    // An approval is of a commit, and the review has left the worktree at it.
    if (result?.kind === "approved") slot.finish();
    return result;
  });
}

/** Where the base is on a remote, work that is handed back is pushed as a draft, unless the commit hook refuses it. */
async function readyAsDraft(work: Work, message: string): Promise<void> {
  await work.slot.statusOnBranch();
  await keepOnPushed(work, message);
  if (!hasPreCommitHook(work)) return;
  await salvage(work.slot, message);
  await runPreCommitHook(work);
}

/** A branch that a person has checked out is not ours to move. */
export async function heldElsewhere({ repo, slots }: Job, branch: string): Promise<Waiting | undefined> {
  const folder = (await repo.tipOf(branch)) && (await repo.checkoutOf(branch));
  if (!folder || isInside(slots.settings.folder, folder)) return undefined;
  return waiting(`its branch is checked out in ${folder}. Switch to another branch there`);
}

/** Git keeps branches as files, so `a` and `a/b` cannot both exist. */
async function nameTaken({ repo }: Job, branch: string): Promise<Waiting | undefined> {
  const parts = branch.split("/");
  for (let length = 1; length < parts.length; length++) {
    const other = parts.slice(0, length).join("/");
    if (!(await repo.tipOf(other))) continue;
    return waiting(`git cannot make ${branch} beside the branch ${other}. Rename that one with \`git branch -m\``);
  }
}

/** Begins a lease. If a hook fails, the setup agent may repair the workspace, and the hook is tried once more. */
export async function enter(job: Job, slot: Slot, target: Target): Promise<Blocked | undefined> {
  const first = await slot.enter(target);
  if (first.kind === "ready") return undefined;
  // The setup agent is not asked twice about a failure that it could not fix, as on the base and then in a story.
  const hopeless = job.journal.steps<Blocked>(job.id);
  const name = `hopeless-setup/${digest([first.hook, first.result.output])}`;
  const known = hopeless.get(name);
  if (known) return known;

  const repair = (): Promise<Reply<string>> =>
    ask(job, "setup", {
      role: "setup",
      prompt: "setup",
      task: `The ${first.hook} hook ${first.result.ending}. Find the cause, and repair the workspace if you can.`,
      sections: [
        { title: "The hook", text: first.line },
        { title: "Its output", text: shorten(job, first.result.output, 20_000) },
      ],
      place: slot,
      branch: target.branch,
      tries: 1,
    });
  // Files that make up for what the base lacks may stay. One that makes up for a branch would hide its fault.
  const isBase = (await job.repo.treeOf(slot.tree.head)) === (await job.repo.treeOf(await job.base.tip()));
  const steps = job.journal.steps<true>(job.id);
  if (isBase) steps.set(BASE_NEEDS_REPAIR, true);
  const mayStay = first.hook === "provision" || steps.get(BASE_NEEDS_REPAIR);
  const [diagnosis, made] = mayStay ? await slot.provisionBy(repair) : [await repair(), []];

  const second = await slot.enter(target);
  if (second.kind === "ready" && made.length > 0) {
    const message = `The setup agent made ${listed(made)} in ${slot.dir}, which a fresh clone lacks. Have a hook or workspace.copy provide that.`;
    job.emit({ type: "warning", message });
  }
  if (second.kind === "ready") return undefined;
  if (target.branch !== undefined && (await goesOnWithoutSetup(job, slot, second))) {
    await slot.beginWork();
    return undefined;
  }
  const { hook, result } = second;
  const reason = `the ${hook} hook ${result.ending}: ${oneLine(result.output.slice(-300), 300)}`.replace(/: $/, "");
  const said = diagnosis.kind === "answered" ? diagnosis.value : diagnosis.reason;
  const detail = `${shorten(job, result.output, 4000)}\n\nDiagnosis: ${said}`;
  const failure = blocked(reason, { detail, symptom: reason });
  hopeless.set(name, failure);
  return failure;
}

/** Checks a commit that is on no story's branch. A setup that fails on it counts as red. */
export function checkInQueueSlot(job: Job, commit: string): Promise<CheckResult> {
  return job.slots.lease({ queue: true }, async (slot) => {
    const failure = await enter(job, slot, { commit });
    return failure ? { kind: "red", reason: failure.reason, output: failure.detail ?? "" } : check(job, slot, commit);
  });
}
