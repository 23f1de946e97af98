import { commitsOf, type FileVersion } from "./commits.ts";
import type { Repository } from "./repository.ts";

export interface StashEntry {
  id: string;
  /** As `git stash list` shows it. */
  message: string;
}

/** The branches that agents have worked on in this process. What was stashed on one of them is an agent's own. */
const agentBranches = new Set<string>();

/** The entries of the repository's stash that no agent made, oldest first. `branch` is a story's. */
export async function peoplesStash(repo: Repository, branch: string | undefined): Promise<StashEntry[]> {
  if (branch !== undefined) agentBranches.add(branch);
  if ((await repo.find("refs/stash")) === undefined) return [];
  const log = await repo.git([
    "log",
    "--walk-reflogs",
    "--no-show-signature",
    "--format=%H%x00%gs%x00%s",
    "refs/stash",
  ]);
  return log
    .split("\n")
    .map((line) => line.split("\0"))
    .filter(([id, , subject]) => id && !agentBranches.has(subject?.match(/^(?:WIP on|On) ([^:]+):/)?.[1] ?? ""))
    .map(([id = "", message = ""]) => ({ id, message }))
    .reverse();
}

/** Stores again those of the entries that the stash has lost, and returns them. */
export function restoreStash(repo: Repository, entries: StashEntry[]): Promise<StashEntry[]> {
  return repo.inTurn(async () => {
    const present = new Set((await peoplesStash(repo, undefined)).map(({ id }) => id));
    const lost = entries.filter(({ id }) => !present.has(id));
    for (const { id, message } of lost) await repo.git(["stash", "store", "--quiet", "--message", message, id]);
    return lost;
  });
}

/** People keep dozens of entries, and an entry never changes. */
const filesByEntry = new Map<string, FileVersion[]>();

/** What an entry holds: changed, staged and untracked files. */
export async function stashedFiles(repo: Repository, { id }: StashEntry): Promise<FileVersion[]> {
  const files = filesByEntry.get(id) ?? (await commitsOf(repo, `${id}^`, id)).flatMap((commit) => commit.files);
  filesByEntry.set(id, files);
  return files;
}
