import type { Job } from "../../journal/job.ts";
import type { HookFailure } from "../../slots/hooks.ts";
import type { Slot } from "../../slots/slot.ts";

/**
 * A `setup` that works on the base and fails on a story's branch, as with a stale lockfile or a conflict in
 * package.json, needs the base merged in or an agent's work. So the story goes on, and the checks ask for it again.
 */
export async function goesOnWithoutSetup(job: Job, slot: Slot, { hook, result }: HookFailure): Promise<boolean> {
  const base = await job.base.tip();
  if (hook !== "setup" || (await job.repo.treeOf(slot.tree.head)) === (await job.repo.treeOf(base))) return false;
  if ((await slot.visit(base, () => slot.setUpAgain())).kind !== "ready") return false;
  slot.forgetSetup();
  const message = `The setup hook ${result.ending} on the story's branch, and works on the base. The work goes on without it.`;
  job.emit({ type: "warning", message });
  return true;
}
