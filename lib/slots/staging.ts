import { readFileSync } from "node:fs";
import { join } from "node:path";
import { blobId } from "../git/repository.ts";
import { isFile } from "../process/files.ts";
import type { Worktree } from "./worktree.ts";

const LARGEST_READ_BYTES = 50 * 2 ** 20;

/**
 * Git would take a repository inside this one for a submodule. The files of a new one are staged, and its `.git` is
 * kept. A clone is kept whole.
 */
export async function stageAllBut(tree: Worktree, isLeftOut: (path: string) => boolean): Promise<void> {
  const chosen = new Set(await tree.list(["diff-index", "--cached", "--name-only", "HEAD", "--"]));
  for (;;) {
    const folders = (await tree.list(["ls-files", "--others", "--exclude-standard"])).filter((path) =>
      path.endsWith("/"),
    );
    const own = folders.filter((folder) => !isLeftOut(folder) && !isLeftOut(`${folder}.git`));
    if (own.length === 0) {
      const excluded = folders.map((folder) => `:(exclude,literal)${folder}`);
      await tree.git(["add", "--all", "--", ".", ...excluded], { env: { GIT_LITERAL_PATHSPECS: "0" } });
      break;
    }
    tree.keepFiles(own.map((folder) => (isClone(join(tree.dir, folder)) ? folder.slice(0, -1) : `${folder}.git`)));
  }
  const raw = await tree.git(["diff-index", "--cached", "-z", "--diff-filter=AM", "HEAD", "--"]);
  const staged = [...raw.matchAll(/:\d+ (\d+) (\w+) \w+ (\w)\0([^\0]+)\0/g)].map(
    ([, mode = "", before = "", letter, path = ""]) => ({ mode, before, isNew: letter === "A", path }),
  );
  const added = staged.filter(({ isNew }) => isNew).map(({ path }) => path);
  await tree.updateIndex("--force-remove", added.filter(isLeftOut));
  const untouched = staged.filter(
    ({ isNew, path, before }) => !isNew && !chosen.has(path) && isOnlyRenormalized(tree, path, before),
  );
  const entries = untouched.map(({ mode, before, path }) => `${mode} ${before}\t${path}\0`);
  if (entries.length > 0) await tree.git(["update-index", "-z", "--index-info"], { input: entries.join("") });
}

/** Git calls an untouched file changed if it was committed before .gitattributes gave it line ends or a filter. */
function isOnlyRenormalized(tree: Worktree, path: string, committed: string): boolean {
  const file = join(tree.dir, path);
  if (!isFile(file) || Bun.file(file).size > LARGEST_READ_BYTES) return false;
  return blobId(tree.repo, readFileSync(file)) === committed;
}

/** Whether the repository in a folder is a copy of another, as opposed to one that was begun there. */
export function isClone(dir: string): boolean {
  const config = join(dir, ".git/config");
  return isFile(join(dir, ".git")) || (isFile(config) && /^\[remote /m.test(readFileSync(config, "utf8")));
}
