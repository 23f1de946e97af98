import { oneLine } from "../text.ts";
import type { Assignment } from "./assignment.ts";
import { recordOf } from "./records.ts";
import type { Run } from "./run.ts";
import { closeStory } from "./ticket.ts";

export function trailer(key: string): string {
  return `Adscaile-Story: ${key}`;
}

/** Whether the base has a story's approved work, by our hand or a person's, as a merge, a squash or a rebase. */
export async function hasLanded({ repo, base }: Run, key: string, commit: string): Promise<boolean> {
  const tip = await base.tip();
  if ((await repo.find(commit)) === undefined) return false;
  if (await repo.contains(tip, commit)) return true;
  const trailers = await repo.git(["log", "--format=%(trailers:key=Adscaile-Story)", `${commit}..${tip}`]);
  if (trailers.split("\n").includes(trailer(oneLine(key)))) return true;
  const trial = await repo.trialMerge(tip, commit);
  return trial.kind === "clean" && trial.tree === (await repo.treeOf(tip));
}

/** The ticket closes last. The branch goes only if it is still at the commit that landed. */
export async function closeMerged(run: Run, { key, title, branch }: Assignment, commit?: string): Promise<void> {
  const reason = commit ? `landed on ${run.base.name} as ${commit.slice(0, 8)}` : `found merged into ${run.base.name}`;
  const standing = { key, title, branch, outcome: "merged", reason, settled: true } as const;
  await closeStory(run, standing, `Merged: ${reason}.`, recordOf(run, key)?.approved);
}
