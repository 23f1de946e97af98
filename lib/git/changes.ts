import { appendFileSync, renameSync, rmSync } from "node:fs";
import { knownSecrets, MASK, type Mask, SHORTEST } from "../process/secrets.ts";
import type { Repository } from "./repository.ts";

export interface FileChange {
  path: string;
  kind: "added" | "modified" | "deleted";
  /** The new blob, or the submodule's new commit. */
  id: string;
  submodule: boolean;
  /** Missing for a binary file. */
  lines?: { added: number; removed: number };
}

const KINDS: Record<string, FileChange["kind"]> = { A: "added", D: "deleted" };

/** Whatever the user's config says, a diff is git's own, of the real contents. */
export const DIFF = ["diff", "--no-ext-diff", "--no-textconv", "--no-relative", "--ignore-submodules=none"];
export const PATCH = ["--no-color", "--src-prefix=a/", "--dst-prefix=b/"];

/** One line of `git diff --raw`, with its counts. */
export interface RawChange extends Pick<FileChange, "path" | "kind" | "id" | "lines"> {
  mode: string;
  /** The old blob. All zeros for a new file. */
  before: string;
}

/** Several phases ask about the same two commits in a row. */
const recent = new Map<string, RawChange[]>();
const RECENT_KEPT = 200;

/** What the commit `head` changes since it left the commit `base`. */
export async function changesOf(repo: Repository, base: string, head: string): Promise<FileChange[]> {
  const changes = await rawChangesOf(repo, base, head);
  return changes.map(({ path, kind, id, mode, lines }) => ({ path, kind, id, submodule: mode === "160000", lines }));
}

export async function rawChangesOf(repo: Repository, base: string, head: string): Promise<RawChange[]> {
  if (base === head) return [];
  if (recent.size >= RECENT_KEPT) recent.clear();
  // The base moves on, and the fork point stays.
  const range = `${(await repo.nearForkPoint(base, head)) ?? base}...${head}`;
  const changes = recent.get(range) ?? (await readChanges(repo, range));
  recent.set(range, changes);
  return changes;
}

async function readChanges(repo: Repository, range: string): Promise<RawChange[]> {
  const raw = await repo.git([...DIFF, "--raw", "--numstat", "-z", "--no-renames", "--no-abbrev", range]);
  // One pattern takes both kinds of record in turn, so that no file's name can pass for a record.
  const records = [...raw.matchAll(/:\d+ (\d+) (\w+) (\w+) (\w)\0([^\0]+)\0|(\d+|-)\t(\d+|-)\t([^\0]+)\0/g)];
  const counts = new Map(
    records.map(([, , , , , , added, removed, path]) => [
      path,
      added === "-" ? undefined : { added: Number(added), removed: Number(removed) },
    ]),
  );
  return records.flatMap(([, mode = "", before = "", id = "", letter = "", path]) =>
    path === undefined ? [] : { path, kind: KINDS[letter] ?? "modified", id, mode, before, lines: counts.get(path) },
  );
}

/** Writes a patch, with known secrets masked, straight to a file, because it can be of any size. */
export async function writePatch(repo: Repository, range: string, file: string, only: string[] = []): Promise<void> {
  // Reviewers who work at once share the file, and none may find it half written.
  const draft = `${file}.${crypto.randomUUID()}`;
  const raw = `${draft}.raw`;
  try {
    await repo.git([...DIFF, ...PATCH, `--output=${raw}`, range, "--", ...only]);
    for await (const lines of maskLines(Bun.file(raw).stream())) appendFileSync(draft, lines);
  } finally {
    rmSync(raw, { force: true });
  }
  renameSync(draft, file);
}

/** A patch puts a sign before each line, so a secret of several lines is masked line by line. */
export function patchMask(): Mask {
  const secrets = knownSecrets()
    .flatMap((secret) => secret.split(/\r?\n/))
    .filter((line) => line.length >= SHORTEST)
    .sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
}

async function* maskLines(chunks: AsyncIterable<Uint8Array>): AsyncIterable<string> {
  const [mask, decoder] = [patchMask(), new TextDecoder()];
  let partial = "";
  for await (const bytes of chunks) {
    const chunk = decoder.decode(bytes, { stream: true });
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) yield mask(partial + chunk.slice(0, end));
    partial = (end > 0 ? "" : partial) + chunk.slice(end);
  }
  yield mask(partial);
}

/** A pattern names a file, a folder with all that is in it, or a glob, from the repository's root. */
export function pathMatcher(patterns: string[]): (path: string) => boolean {
  const names = patterns.map((pattern) => pattern.replace(/^\.?\/|\/$/g, "").toLowerCase());
  const globs = names.map((name) => new Bun.Glob(`{${name},${name}/**}`));
  return (path) => {
    const lower = path.toLowerCase();
    return names.some((name) => `${lower}/`.startsWith(`${name}/`)) || globs.some((glob) => glob.match(lower));
  };
}
