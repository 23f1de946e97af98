import { peoplesStash, restoreStash, type StashEntry } from "../git/stash.ts";
import { Dispatched } from "../journal/directives.ts";
import type { Job } from "../journal/job.ts";
import type { Store } from "../journal/journal.ts";

/** The branches on which an agent has worked with the person's stash in reach. */
export function sawStash({ journal }: Pick<Job, "journal">): Store<boolean> {
  return journal.facts("saw-stash");
}

/** All worktrees share one stash, so an agent outside the sandbox can pop or drop a person's entry. It is put back. */
export async function guardingStash<T>(
  job: Job,
  name: string,
  branch: string | undefined,
  call: () => Promise<T>,
): Promise<T> {
  if (branch !== undefined && !sawStash(job).get(branch)) sawStash(job).set(branch, true);
  // Stored, because the runner may die, or hand over to a host agent, before the call ends.
  const stored = job.journal.facts<StashEntry[]>("stash-before-call");
  const step = `${job.id}/${job.path}${name}`;
  await finishDeadCalls(job, stored);
  const entries = stored.get(step) ?? (await peoplesStash(job.repo, branch));
  if (entries.length === 0) return call();

  stored.set(step, entries);
  let isWithHost = false;
  try {
    return await call();
  } catch (error) {
    isWithHost = error instanceof Dispatched;
    throw error;
  } finally {
    await putBack(job, entries);
    if (!isWithHost) stored.delete(step);
  }
}

/** Those of other runs whose runner died. A host's run only waits, and the person has had the stash to themselves since. */
async function finishDeadCalls(job: Job, stored: Store<StashEntry[]>): Promise<void> {
  for (const [step, entries] of stored.entries().filter(([one]) => !one.startsWith(`${job.id}/`))) {
    if (job.journal.runs().some(({ id, host }) => host && step.startsWith(`${id}/`))) continue;
    await putBack(job, entries);
    stored.delete(step);
  }
}

async function putBack(job: Job, entries: StashEntry[]): Promise<void> {
  for (const { message } of await restoreStash(job.repo, entries)) {
    job.emit({ type: "warning", message: `The stash lost "${message}" while an agent worked. It is put back.` });
  }
}
