// A merge that is cut off or given up is committed as it stands, and git then forgets its conflicts.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tryGit } from "../git/git.ts";
import { isFile } from "../process/files.ts";
import type { Worktree } from "./worktree.ts";

const MOST_NOTED = 100;

/** The files in conflict that are neither staged nor edited. AUTO_MERGE is the tree that the merge wrote. */
async function untouchedConflicts(tree: Worktree): Promise<string[]> {
  if (!tree.isMerging) return [];
  const entries = (await tree.git(["ls-files", "-z", "--unmerged"])).split("\0").filter(Boolean);
  if (entries.length === 0) return [];
  const edited = await tryGit(tree.dir, ["diff", "-z", "--name-only", "--no-renames", "AUTO_MERGE", "--"]);
  const unmerged = new Set(entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)));
  return edited.ok ? [...unmerged.difference(new Set(edited.stdout.split("\0")))] : [];
}

/** Those that nothing in the file would tell of afterwards. */
export async function unmarkedConflicts(tree: Worktree): Promise<string[]> {
  const isMarked = (file: string): boolean => isFile(file) && /^<{7,} /m.test(readFileSync(file, "utf8"));
  return (await untouchedConflicts(tree)).filter((path) => !isMarked(join(tree.dir, path)));
}

/** For a commit of `tree`. The note names that, so that it no longer counts once somebody amends the files. */
export function withConflictsNoted(message: string, tree: string, paths: string[]): string {
  const trailers = paths.slice(0, MOST_NOTED).map((path) => leadFor(tree) + path.replaceAll("\n", " "));
  return `${message}\n\n${trailers.join("\n")}`;
}

export function conflictsNotedIn(message: string, tree: string): string[] {
  const lead = leadFor(tree);
  return message.split("\n").flatMap((line) => (line.startsWith(lead) ? line.slice(lead.length) : []));
}

function leadFor(tree: string): string {
  return `Adscaile-Unresolved: ${tree.slice(0, 12)} `;
}
