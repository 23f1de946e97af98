import { join } from "node:path";
import { tryGit } from "../../git/git.ts";
import { isFile } from "../../process/files.ts";
import { listed } from "../../text.ts";
import { CONFLICT_MARKER } from "../verify/fitness/markers.ts";
import type { Work } from "../work.ts";
import type { Refused } from "./commit-hooks.ts";

/** Sends a merger back to the conflicts that it has not resolved. */
export async function refuseUnresolved(work: Work, conflicts: string[]): Promise<Refused | undefined> {
  const marked = await withMarkers(work, conflicts);
  const untouched = marked.length === 0 && work.slot.tree.isMerging ? await leftAsGitWroteThem(work) : [];
  if (marked.length > 0) {
    const reason = `conflict markers are left in ${listed(marked)}`;
    return { kind: "refused", reason, output: reason };
  }
  if (untouched.length === 0) return undefined;
  const reason = `the conflict in ${listed(untouched)} is not resolved`;
  const cure = "Git could not mark it, and left one side's version. Carry the other side's change over, and stage it.";
  return { kind: "refused", reason, output: `${reason}. ${cure}` };
}

export async function withMarkers({ slot }: Work, paths: string[]): Promise<string[]> {
  const marked: string[] = [];
  for (const path of paths.filter((name) => isFile(join(slot.dir, name)))) {
    if (CONFLICT_MARKER.test(await Bun.file(join(slot.dir, path)).text())) marked.push(path);
  }
  return marked;
}

/** The files in conflict that are neither staged nor edited. AUTO_MERGE is the tree that the merge wrote. */
async function leftAsGitWroteThem({ slot }: Work): Promise<string[]> {
  const entries = (await slot.tree.git(["ls-files", "-z", "--unmerged"])).split("\0").filter(Boolean);
  if (entries.length === 0) return [];
  const edited = await tryGit(slot.dir, ["diff", "-z", "--name-only", "--no-renames", "AUTO_MERGE", "--"]);
  const unmerged = new Set(entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)));
  return edited.ok ? [...unmerged.difference(new Set(edited.stdout.split("\0")))] : [];
}
