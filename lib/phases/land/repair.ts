import type { Section } from "../../agents/message.ts";
import { shorten } from "../../agents/reference.ts";
import type { TrialMerge } from "../../git/repository.ts";
import type { Job } from "../../journal/job.ts";
import type { Assignment } from "../../story/assignment.ts";
import { type Blocked, blocked, type Execution } from "../../story/outcomes.ts";
import type { Repair } from "../../story/states.ts";
import { apply, recordOf } from "../../story/store.ts";
import { listed, safeName } from "../../text.ts";
import { change } from "../execute/change.ts";
import { mergeBaseIntoBranch } from "../execute/merge-base.ts";
import { review } from "../execute/review.ts";
import { patchSection } from "../execute/reviewer.ts";
import { inSlot } from "../execute/setup.ts";
import type { LandingResult, Run } from "../run.ts";
import { check } from "../verify/check.ts";
import type { Work } from "../work.ts";
import { noteConflicts } from "./frequent-conflicts.ts";

/** How often the merger is called for one story. A person may move the base again while it works. */
const REPAIRS = { local: 3, ci: 2 };

const CONFLICTS_LISTED = 10_000;
const CONFLICTS_SHOWN = 200;

export type Failure = Extract<LandingResult, { kind: "conflict" | "red" }>;

/** A merge may be taken up again from anywhere in the script, so its steps do not hang from the caller's scope. */
export function repairScope(run: Run, story: Assignment): Run {
  return run.scope(`/merge/${safeName(story.key)}`);
}

/** Counts a repair and notes it, so that any run goes on with it. Gives the hand-back if none is left. */
export function beginRepair(run: Run, { key }: Assignment, cause: Failure): Blocked | undefined {
  if (cause.kind === "conflict") noteConflicts(run, key, cause.files);
  const failure = cause.kind === "red" ? { what: cause.reason, output: cause.output, ci: cause.ci } : undefined;
  const what =
    cause.kind === "red"
      ? `${cause.ci ? "" : "merged with the base, "}${cause.reason}`
      : `it conflicts with the base in ${listed(cause.files)}`;
  const [{ repairs }, kind] = [recordOf(run, key), failure?.ci ? "ci" : "local"] as const;
  if (repairs[kind] >= REPAIRS[kind]) {
    return blocked(`after ${repairs.local + repairs.ci} repairs, ${what}`, { detail: failure?.output });
  }
  run.emit({ type: "notice", message: `Calling the merger: ${what}.` });
  apply(run, key, { type: "repair-began", repair: { id: Date.now().toString(36), failure } });
}

/** Has the merger fix a conflict or a red merge result on the story's branch. Its work is checked and reviewed. */
export function repair(run: Run, story: Assignment, approved: string, { id, failure }: Repair): Promise<Execution> {
  const job = repairScope(run, story).scope(id);
  run.stepAside();
  return job.once("repair", () =>
    inSlot(job, story, async (work) => {
      const merged = await mergeBaseIntoBranch(work.scope("catch-up"));
      if (merged.kind === "blocked") return merged;

      const result = failure
        ? undefined
        : await work.step("check", async () => check(work, work.slot, await work.head()));
      const red = failure ?? (result?.kind === "red" ? { what: result.reason, output: result.output } : undefined);
      if (red) {
        // Stored steps go by this name.
        const fixed = await change(work.scope("mend"), {
          role: "merger",
          prompt: "merge",
          task: "The base is merged into this branch, and checks or CI fail on the result. Fix it, and commit.",
          sections: [{ title: "What fails", text: `${red.what}\n\n${red.output}` }],
          subject: `${story.title} (fit to ${run.base.name})`,
        });
        if (fixed.kind === "blocked") return fixed;
      }
      if (!(await work.isAhead())) {
        const kept = await work.repo.keep(story.branch, approved);
        return blocked(`the merger has left nothing of its change. The approved work is kept as ${kept}`);
      }
      const text = "The branch was approved. Then the base was merged into it, and the merger made the changes below.";
      const head = await work.head();
      const state = (await withoutAgents(work, approved, head)).tree;
      const sections = [
        { title: "Why this is reviewed again", text },
        ...(await conflictSections(work, approved, head)),
      ];
      return review(work, { state, sections });
    }),
  );
}

/** What git alone makes of the approved commit and the base. The rest is an agent's doing, in whichever run. */
export async function withoutAgents({ repo, base }: Job, approved: string, head: string): Promise<TrialMerge> {
  return repo.trialMerge(approved, await repo.forkPoint(head, await base.tip()));
}

/**
 * In a conflict that it cannot mark, as in a binary or deleted file, git leaves one side whole. To keep that side is no
 * change since the last review, though it undoes the other.
 */
export async function conflictSections(work: Work, approved: string, head: string): Promise<Section[]> {
  const trial = await withoutAgents(work, approved, head);
  if (trial.kind === "clean") return [];
  const title = "What the branch now does to the base's version of those files";
  return [
    {
      title: "Files that were in conflict. Make sure that the work of neither side is lost",
      text: shorten(work, trial.files.join("\n"), CONFLICTS_LISTED),
    },
    await patchSection(work, title, `${await work.base.tip()}...${head}`, trial.files.slice(0, CONFLICTS_SHOWN)),
  ];
}
