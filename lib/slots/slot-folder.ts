import { chmodSync, cpSync, existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { adminNamedIn, type Repository } from "../git/repository.ts";
import { isFile, isInside } from "../process/files.ts";
import { SlotState } from "./slot-record.ts";
import { Worktree } from "./worktree.ts";

/** Frees a slot's path and its branch, and deletes no file or commit. Gives the folder that has the files now. */
export async function retire(repo: Repository, dir: string): Promise<string | undefined> {
  if (existsSync(dir)) chmodSync(dir, 0o755);
  const folder = existsSync(dir) && readdirSync(dir).length > 0 ? `${dir}.abandoned-${Date.now()}` : undefined;
  for (const tree of Worktree.all(repo).filter((one) => one.dir === dir)) await unregister(tree, folder);
  if (folder === undefined) return undefined;
  if (adminNamedIn(dir) !== undefined) rmSync(join(dir, ".git"));
  renameSync(dir, folder);
  return folder;
}

/**
 * The slots that hold a lease in another folder, as after the checkout was moved or `workspace.path` changed. Slots
 * that were deleted, or belong to the repository of which this one is a copy, are taken off git's list.
 */
export async function slotsLeftElsewhere(repo: Repository, folder: string): Promise<string[]> {
  const left: string[] = [];
  for (const tree of Worktree.all(repo).filter(({ dir }) => /^slot-\d+$/.test(basename(dir)))) {
    const { dir } = tree;
    const linked = adminNamedIn(dir);
    const isForeign = linked !== undefined && existsSync(linked) && !isInside(repo.gitDir, linked);
    if (isForeign || !existsSync(dir)) await unregister(tree);
    else if (dirname(dir) !== folder && isFile(`${dir}.jsonl`)) {
      const { lease } = new SlotState(`${dir}.jsonl`).record;
      // A host agent may be at work there, for a run in another of the user's worktrees.
      if (lease && (lease.loan === undefined || linked !== tree.admin)) left.push(dir);
    }
  }
  return left;
}

/** `files` is where the slot's files will be. The repositories of its submodules go beside them. */
async function unregister({ repo, dir, admin, head }: Worktree, files?: string): Promise<void> {
  const commit = await repo.find(head);
  const holders = commit && (await repo.git(["for-each-ref", "--count=1", `--contains=${commit}`]));
  if (commit && !holders) await repo.keep(basename(dir), commit);
  const modules = join(admin, "modules");
  if (files && existsSync(modules)) cpSync(modules, `${files}.modules`, { recursive: true });
  await repo.inTurn(() => rmSync(admin, { recursive: true, force: true }));
}
