import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import type { Commit, FileVersion } from "../../../git/commits.ts";
import { git } from "../../../git/git.ts";
import type { Repository } from "../../../git/repository.ts";
import { type Finding, releasable } from "./contents.ts";

/** The filters of git-crypt, transcrypt, sops and their like. */
const ENCRYPTING = /crypt|sops|secret/i;

/** Files that a filter should encrypt, in a clone that lacks it. Git would store them as they are, without a word. */
export async function findUnencrypted(repo: Repository, base: string, commits: Commit[]): Promise<Finding[]> {
  const versions = commits.flatMap(({ id, files }) => files.map((file) => ({ commit: id, where: file.path, file })));
  const paths = [...new Set(versions.map(({ where }) => where))];
  const onBase = await lockedAt(repo, base, paths);
  const hasNewRules = paths.some((path) => posix.basename(path) === ".gitattributes");
  const locked = hasNewRules ? onBase.union(await lockedAt(repo, commits.at(-1)?.id ?? base, paths)) : onBase;
  // An encrypted file may be moved.
  const encrypted = versions.flatMap(({ file }) => (onBase.has(file.path) ? file.originals : []));
  const isPlain = ({ kind, path, id }: FileVersion): boolean =>
    kind === "file" && locked.has(path) && !encrypted.includes(id);
  return versions.filter(({ file }) => isPlain(file)).map((source) => releasable("unencrypted", source));
}

/** Those of the paths to which a commit's attributes give an encrypting filter that this clone does not have. */
async function lockedAt(repo: Repository, commit: string, paths: string[]): Promise<Set<string>> {
  if (!(await mayEncrypt(repo, commit, paths))) return new Set();
  // `check-attr --source` needs git 2.40.
  const env = { GIT_INDEX_FILE: join(tmpdir(), `adscaile-${crypto.randomUUID()}`) };
  try {
    await git(repo.root, ["read-tree", "--no-sparse-checkout", commit], { env });
    const input = paths.join("\0");
    const answer = await git(repo.root, ["check-attr", "--cached", "-z", "--stdin", "filter"], { env, input });
    const isLacking = (filter: string): boolean =>
      ENCRYPTING.test(filter) && !repo.settings.has(`filter.${filter}.clean`);
    const entries = answer.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g);
    return new Set(entries.flatMap(([, path = "", filter = ""]) => (isLacking(filter) ? [path] : [])));
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}

/** Most repositories have no such filter, and that takes no process to see. */
async function mayEncrypt(repo: Repository, commit: string, paths: string[]): Promise<boolean> {
  const folders = new Set(paths.map(posix.dirname));
  for (const folder of folders) folders.add(posix.dirname(folder));
  for (const folder of folders) {
    const rules = (await repo.objects.read(`${commit}:${posix.join(folder, ".gitattributes")}`))?.content ?? "";
    if (rules.match(/filter=\S+/g)?.some((filter) => ENCRYPTING.test(filter))) return true;
  }
  return false;
}
