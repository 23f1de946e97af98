import { rawChangesOf } from "./changes.ts";
import type { Repository } from "./repository.ts";

/** The trailer that names the story in each commit by which one lands. */
export const STORY_TRAILER = "Adscaile-Story";

export interface Commit {
  id: string;
  tree: string;
  parents: string[];
  message: string;
  /** Its author and its committer, each as `Name <address>`. */
  people: string[];
  /** What it writes or deletes. For a merge, what differs from every parent. */
  files: FileVersion[];
}

export interface FileVersion {
  path: string;
  /** The blob, or a submodule's commit. All zeros for a deletion. */
  id: string;
  kind: "file" | "gitlink" | "deleted";
  isLink: boolean;
  /** The ids that the base has had at this path. None for a new file. */
  originals: string[];
}

const LOG = [
  "log",
  "--reverse",
  "--topo-order",
  "--no-show-signature",
  "--format=%H %T %P%x00%an <%ae>%n%cn <%ce>%n%B",
  "-z",
];
const FILES = ["--raw", "-c", "--root", "--no-renames", "--no-abbrev", "--no-relative", "--ignore-submodules=none"];
const PLAIN_COMMIT = /^tree (\w+)\nparent (\w+)\nauthor (.*>) .*\ncommitter (.*>) .*\n\n/;
const KINDS: Record<string, FileVersion["kind"]> = { "000000": "deleted", "160000": "gitlink" };

/** The commits of `base..head`, oldest first. */
export async function commitsOf(repo: Repository, base: string, head: string): Promise<Commit[]> {
  const sole = await soleCommit(repo, base, head);
  if (sole) return [sole];
  const log = await repo.git([...LOG, ...FILES, `${base}..${head}`, "--"]);
  const commits = new Map<string, Commit>();
  const originalsByPath = new Map<string, string[]>();
  let commit: Commit | undefined;
  // Every record is a pair: a commit's ids and its message, or a file's modes and ids and its path.
  for (const [, colons, words = "", text = ""] of log.matchAll(/[\0\n]*(:*)([^\0]+)\0([^\0]*)(?:\0|$)/g)) {
    if (!colons) {
      const [id = "", tree = "", ...parents] = words.trim().split(" ");
      const lines = text.split("\n");
      commit = { id, tree, parents, people: lines.slice(0, 2), message: lines.slice(2).join("\n"), files: [] };
      commits.set(id, commit);
    } else if (commit) {
      const { parents, files } = commit;
      const [mode = "", ...ids] = words.split(" ").slice(colons.length, -1);
      const known = originalsByPath.get(text);
      const fromBase = ids.slice(0, -1).filter((_, index) => !known || !commits.has(parents[index] ?? ""));
      const originals = [...(known ?? []), ...fromBase.filter((id) => /[^0]/.test(id))];
      originalsByPath.set(text, originals);
      files.push(versionOf(text, ids.at(-1) ?? "", mode, originals));
    }
  }
  return [...commits.values()];
}

/** Most branches are one plain commit, whose changes have just been read. That needs no further process. */
async function soleCommit(repo: Repository, base: string, id: string): Promise<Commit | undefined> {
  const fork = await repo.nearForkPoint(base, id);
  const content = (fork && (await repo.objects.read(id))?.content) ?? "";
  const [head = "", tree = "", parent, ...people] = content.match(PLAIN_COMMIT) ?? [];
  if (parent === undefined || parent !== fork) return undefined;
  const files = (await rawChangesOf(repo, parent, id)).map((change) =>
    versionOf(change.path, change.id, change.mode, change.kind === "added" ? [] : [change.before]),
  );
  return { id, tree, parents: [parent], people, message: content.slice(head.length), files };
}

function versionOf(path: string, id: string, mode: string, originals: string[]): FileVersion {
  return { path, id, kind: KINDS[mode] ?? "file", isLink: mode === "120000", originals };
}

/** The sizes of blobs in bytes, by id, without reading them. */
export async function sizesOf(repo: Repository, ids: string[]): Promise<Map<string, number>> {
  const sizes = await Promise.all(
    ids.map(async (id) => [id, (await repo.objects.info(id))?.size ?? Number.NaN] as const),
  );
  return new Map(sizes);
}

/** The lines of a file that none of its originals has. */
export async function addedLines(repo: Repository, { id, originals }: FileVersion): Promise<string[]> {
  const linesOf = async (blob: string): Promise<string[]> =>
    (await repo.objects.read(blob))?.content.split(/\r?\n/) ?? [];
  const old = new Set((await Promise.all(originals.map(linesOf))).flat());
  return (await linesOf(id)).filter((line) => !old.has(line));
}

/** Whether a file has the change that another version made. It may have been merged or edited since. */
export async function holdsChange(
  repo: Repository,
  file: FileVersion,
  other: FileVersion,
  share: "most" | "all" = "most",
): Promise<boolean> {
  if (file.id === other.id) return !file.originals.includes(file.id);
  if (file.kind !== "file" || other.kind !== "file") return false;
  const added = new Set(await addedLines(repo, file));
  const lines = (await addedLines(repo, other)).filter((line) => /[\p{L}\d]/u.test(line));
  const held = lines.filter((line) => added.has(line)).length;
  if (share === "most") return held > lines.length / 2;
  if (held === 0 || held < lines.length) return false;

  const [original] = other.originals;
  const removedIn = ({ id }: FileVersion): Promise<string[]> =>
    addedLines(repo, { ...other, id: original ?? id, originals: [id] });
  return new Set(await removedIn(other)).isSubsetOf(new Set(await removedIn(file)));
}

export async function isPushed(repo: Repository, commit: string): Promise<boolean> {
  return (await repo.git(["for-each-ref", "--count=1", `--contains=${commit}`, "refs/remotes"])) !== "";
}

/** Folds the unwanted commits and all that follow them into one, with the files of the last. No ref moves. */
export async function foldCommits(
  repo: Repository,
  commits: Commit[],
  unwanted: string[],
  message: string,
): Promise<string> {
  const ids = new Set(unwanted);
  for (const { id, parents } of commits) if (parents.some((parent) => ids.has(parent))) ids.add(id);
  const folded = commits.filter(({ id }) => ids.has(id));
  const outside = [...new Set(folded.flatMap(({ parents }) => parents).filter((parent) => !ids.has(parent)))];
  const needed = await repo.git(["merge-base", "--independent", ...outside]);
  const parents = outside.filter((parent) => needed.includes(parent));
  return repo.commit(folded.at(-1)?.tree ?? "", parents, `${message}\n`);
}
