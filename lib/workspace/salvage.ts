import { cpSync, existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { git, tryGit } from "./git.ts";
import type { Slot } from "./slot.ts";
import type { Worktree, WorktreeStatus } from "./worktree.ts";

const UNCHECKED = ["-c", "commit.gpgsign=false", "commit", "--quiet", "--no-verify"];

export function isDirty(status: WorktreeStatus, litter: string[]): boolean {
  return status.changed.length > 0 || status.untracked.some((path) => !litter.includes(path));
}

/** Commits whatever lies in the worktree to HEAD, past any hook. */
export async function commitUnchecked(tree: Worktree, litter: string[], message: string): Promise<void> {
  await tree.stageAllBut(litter);
  const nothingStaged = (await tryGit(tree.dir, ["diff", "--cached", "--quiet", "--ignore-submodules=dirty"])).ok;
  if (!nothingStaged || tree.isMerging) await tree.git([...UNCHECKED, "-m", message]);
}

/** Commits what an agent has left in a slot to the story's branch. */
export async function salvage(slot: Slot, message: string): Promise<void> {
  const { tree, litter, settings } = slot;
  const status = await slot.statusOnBranch();
  if (status.dirtySubmodules.length > 0) {
    settings.warn(`Work inside a submodule is kept in ${await keepSubmodules(tree, status.dirtySubmodules)}.`);
  }
  if (isDirty(status, litter) || tree.isMerging) await commitUnchecked(tree, litter, message);
}

/** An agent has left the branch. What builds on it becomes the branch, and anything else is set aside. */
export async function backOnBranch(slot: Slot, branch: string, status: WorktreeStatus): Promise<WorktreeStatus> {
  const { tree, litter } = slot;
  const tip = await tree.repo.tipOf(branch);
  tree.forgetOperations();
  if (tip === undefined || (await tree.repo.contains(status.head, tip))) {
    await tree.git(["update-ref", "--no-deref", `refs/heads/${branch}`, status.head]);
    await tree.git(["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
    return { ...status, branch };
  }
  const kept = await setAside(tree, status, litter);
  slot.settings.warn(`The agent left ${branch}. What it did elsewhere is kept as ${kept}.`);
  await tree.git(["checkout", "--quiet", "--force", branch, "--"]);
  return tree.status();
}

/** Keeps commits and files that belong to no story's branch under a ref of their own, which it returns. */
export async function setAside(tree: Worktree, status: WorktreeStatus, litter: string[]): Promise<string> {
  // HEAD may have been pointed at any branch, even the base, and that branch must not get our commit.
  await tree.git(["update-ref", "--no-deref", "HEAD", status.head]);
  await commitUnchecked(tree, litter, "Work found in a slot");
  const ref = `refs/adscaile/kept/${basename(tree.dir)}-${Date.now()}`;
  await tree.git(["update-ref", ref, "HEAD"]);
  return ref;
}

/** True if the commit that a submodule is at exists nowhere but here. */
export async function isUnpublished(tree: Worktree, submodule: string): Promise<boolean> {
  const dir = join(tree.dir, submodule);
  if (!existsSync(join(dir, ".git"))) return false;
  const holders = await tryGit(dir, ["for-each-ref", "--count=1", "--contains=HEAD", "refs/remotes", "refs/tags"]);
  return holders.stdout === "";
}

/** No commit of ours can hold work inside a submodule, so it is copied out whole, with its history. */
export async function keepSubmodules(tree: Worktree, submodules: string[]): Promise<string> {
  const folder = join(dirname(tree.dir), "kept", `${basename(tree.dir)}-${Date.now()}`);
  for (const path of submodules) {
    const [source, copy] = [join(tree.dir, path), join(folder, path)];
    cpSync(source, copy, { recursive: true, verbatimSymlinks: true, filter: (file) => file !== join(source, ".git") });
    cpSync(await git(source, ["rev-parse", "--absolute-git-dir"]), join(copy, ".git"), { recursive: true });
    await tryGit(folder, ["config", "--file", join(copy, ".git/config"), "--unset", "core.worktree"]);
    await git(source, ["reset", "--quiet", "--hard"]);
    await git(source, ["clean", "-ffdq"]);
  }
  return folder;
}
