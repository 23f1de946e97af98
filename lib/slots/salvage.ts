import { cpSync, existsSync } from "node:fs";
import { basename, join } from "node:path";
import { git, gitOnPaths, tryGit } from "../git/git.ts";
import { listed } from "../text.ts";
import { unmarkedConflicts, withConflictsNoted } from "./conflicts.ts";
import type { Slot } from "./slot.ts";
import { stageAllBut } from "./staging.ts";
import { copyPaths } from "./untracked.ts";
import type { Worktree, WorktreeStatus } from "./worktree.ts";

const UNCHECKED = ["-c", "commit.gpgsign=false", "commit", "--quiet", "--no-verify"];

type IsSetupFile = (path: string) => boolean;

export function isDirty({ changed, untracked }: WorktreeStatus, isSetupFile: IsSetupFile): boolean {
  return changed.length > 0 || untracked.some((path) => !isSetupFile(path));
}

/** Commits whatever lies in the worktree to HEAD, past any hook. */
async function commitUnchecked(
  tree: Worktree,
  isSetupFile: IsSetupFile,
  message: string,
  dropped: string[] = [],
): Promise<void> {
  const conflicts = await unmarkedConflicts(tree);
  await stageAllBut(tree, isSetupFile);
  if (dropped.length > 0)
    await gitOnPaths(tree.dir, ["rm", "--quiet", "--cached", "--force", "--ignore-unmatch"], dropped);
  const nothingStaged = (await tryGit(tree.dir, ["diff", "--cached", "--quiet", "--ignore-submodules=dirty"])).ok;
  const text = conflicts.length > 0 ? withConflictsNoted(message, await tree.git(["write-tree"]), conflicts) : message;
  if (!nothingStaged || tree.isMerging) await tree.git([...UNCHECKED, "-m", text]);
}

/** Commits what an agent has left in a slot to the story's branch. */
export async function salvage(slot: Slot, message: string): Promise<void> {
  const { tree, isSetupFile, settings } = slot;
  const status = await slot.statusOnBranch();
  if (status.dirtySubmodules.length > 0) {
    settings.warn(`Work inside a submodule is kept in ${await keepSubmodules(tree, status.dirtySubmodules)}.`);
  }
  // Once the branch is checked out anew, a hook's file that it tracks would pass for the story's.
  const dropped = await slot.trackedSetupFiles();
  if (isDirty(status, isSetupFile) || tree.isMerging || dropped.length > 0) {
    await commitUnchecked(tree, isSetupFile, message, dropped);
  }
  await keepEditedSetupFiles(slot);
}

/** The next `setup` writes these anew. Those that git ignores are taken for build output, and the others may be work. */
export async function keepEditedSetupFiles({ tree, settings, rewrittenSetupFiles: edited }: Slot): Promise<void> {
  if (edited.length === 0) return;
  const visible = new Set(await tree.list(["ls-files", "--others", "--exclude-standard"]));
  const paths = edited.filter((path) => visible.has(path));
  if (paths.length === 0) return;
  const folder = tree.keptFolder();
  copyPaths(tree.dir, folder, paths);
  settings.warn(`Edits to files of a hook or of workspace.copy are left out, and kept in ${folder}: ${listed(paths)}.`);
}

/** Whatever was done to the branch since it stood at `before`, that commit stays reachable. Gives its tip now. */
export async function keepEarlierTip({ settings }: Slot, branch: string, before: string): Promise<string> {
  const { repo, warn } = settings;
  const tip = await repo.tipOf(branch);
  if (tip !== undefined && (await repo.contains(tip, before))) return tip;
  if (tip !== undefined && (await tryGit(repo.root, ["merge-base", tip, before])).ok) {
    const kept = await repo.keep(branch, before);
    const isSameWork = (await repo.treeOf(tip)) === (await repo.treeOf(before));
    if (!isSameWork) warn(`${branch} was rewritten. Its earlier commits are kept as ${kept}.`);
    return tip;
  }
  const what = tip ? `replaced by an unrelated history, which is kept as ${await repo.keep(branch, tip)}` : "deleted";
  await repo.git(["update-ref", `refs/heads/${branch}`, before]);
  warn(`${branch} was ${what}. It is put back.`);
  return before;
}

/** An agent has left the branch. What builds on it becomes the branch, and anything else is set aside. */
export async function backOnBranch(slot: Slot, branch: string, status: WorktreeStatus): Promise<WorktreeStatus> {
  const { tree, isSetupFile } = slot;
  const tip = await tree.repo.tipOf(branch);
  tree.forgetOperations();
  if (tip === undefined || (await tree.repo.contains(status.head, tip))) {
    await tree.git(["update-ref", "--no-deref", `refs/heads/${branch}`, status.head]);
    await tree.git(["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
    return { ...status, branch };
  }
  const kept = await setAside(tree, status, isSetupFile);
  slot.settings.warn(`The agent left ${branch}. What it did elsewhere is kept as ${kept}.`);
  await tree.git(["checkout", "--quiet", "--force", branch, "--"]);
  return tree.status();
}

/** Keeps commits and files that belong to no story's branch under a ref of their own, which it returns. */
export async function setAside(tree: Worktree, status: WorktreeStatus, isSetupFile: IsSetupFile): Promise<string> {
  // HEAD may have been pointed at any branch, even the base, and that branch must not get our commit.
  await tree.git(["update-ref", "--no-deref", "HEAD", status.head]);
  await commitUnchecked(tree, isSetupFile, "Work found in a slot");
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
  const folder = tree.keptFolder();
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
