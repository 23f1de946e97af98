import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { UsageError } from "../errors.ts";
import { GitError, slowGit } from "../git/git.ts";
import { isFile, isInside } from "../process/files.ts";
import type { Worktree } from "./worktree.ts";

/** Puts in place what a checkout alone does not bring: submodules, LFS files, and ignored files of the user's. */
export async function populateWorktree(tree: Worktree, copy: string[], signal: AbortSignal): Promise<void> {
  await fetchContents(tree, signal);
  for (const path of copy) copyIn(tree, path);
  // Husky and its like generate an ignored hooks folder. Without it, git would skip the team's hooks in silence.
  const hooks = tree.repo.settings.get("core.hookspath");
  if (hooks && !isAbsolute(hooks) && !existsSync(join(tree.dir, hooks))) copyIn(tree, hooks);
}

export async function fetchContents(tree: Worktree, signal: AbortSignal): Promise<void> {
  const run = async (args: string[]): Promise<void> => {
    const result = await slowGit(tree.dir, args, { signal, env: { GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh" } });
    if (!result.ok) throw new GitError(args, result.output);
  };
  if (tree.hasSubmodules) {
    // A forced checkout leaves a file alone that git has been told to skip.
    const noticeAll = "git ls-files -z | git update-index -z --no-skip-worktree --stdin";
    await tree.git(["submodule", "foreach", "--quiet", "--recursive", noticeAll]);
    // The first update registers each submodule in the config that all worktrees share.
    await tree.repo.inTurn(() => run(["submodule", "update", "--init", "--recursive", "--checkout", "--force"]));
  }
  const attributes = join(tree.dir, ".gitattributes");
  if (isFile(attributes) && /^[^#\n]*\sfilter=lfs/m.test(readFileSync(attributes, "utf8"))) {
    if (!Bun.which("git-lfs") || !tree.repo.settings.has("filter.lfs.clean")) {
      throw new UsageError("This repository uses Git LFS. Install git-lfs and run `git lfs install`.");
    }
    await run(["lfs", "checkout"]);
  }
}

function copyIn(tree: Worktree, path: string): void {
  const [source, target] = [resolve(tree.repo.root, path), resolve(tree.dir, path)];
  if (!existsSync(source) || !isInside(tree.dir, target) || target === tree.dir) return;
  // An agent may have left a link here, and a copy would write through it.
  if (isFile(source)) rmSync(target, { force: true });
  cpSync(source, target, { recursive: true, dereference: true });
}
