import { posix } from "node:path";
import type { Commit } from "../../../git/commits.ts";
import { git } from "../../../git/git.ts";
import type { Repository } from "../../../git/repository.ts";
import { type Finding, releasable } from "./contents.ts";

/** The filters of git-crypt, transcrypt, sops and their like. */
const ENCRYPTING = /crypt|sops|secret/i;

/** Files that a filter should encrypt, in a clone that lacks it. Git would store them as they are, without a word. */
export async function findUnencrypted(repo: Repository, base: string, commits: Commit[]): Promise<Finding[]> {
  const written = commits.flatMap(({ id, files }) =>
    files.filter(({ kind }) => kind === "file").map((file) => ({ commit: id, where: file.path, file })),
  );
  const paths = new Set(written.map(({ where }) => where));
  if (!(await mayBeEncrypted(repo, base, paths))) return [];
  const answer = await git(repo.root, ["check-attr", "-z", "--stdin", "filter"], { input: [...paths].join("\0") });
  const locked = [...answer.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)]
    .filter(([, , filter = ""]) => ENCRYPTING.test(filter) && !repo.settings.has(`filter.${filter}.clean`))
    .map(([, path]) => path);
  return written.filter(({ where }) => locked.includes(where)).map((source) => releasable("unencrypted", source));
}

/** Most repositories have no such filter, and that takes no process to see. */
async function mayBeEncrypted(repo: Repository, base: string, paths: Set<string>): Promise<boolean> {
  const folders = new Set(paths.values().map(posix.dirname));
  for (const folder of folders) folders.add(posix.dirname(folder));
  for (const folder of folders) {
    const rules = (await repo.objects.read(`${base}:${posix.join(folder, ".gitattributes")}`))?.content ?? "";
    if (rules.match(/filter=\S+/g)?.some((filter) => ENCRYPTING.test(filter))) return true;
  }
  return false;
}
