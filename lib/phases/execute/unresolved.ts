import { join } from "node:path";
import { isFile } from "../../process/files.ts";
import { unmarkedConflicts } from "../../slots/conflicts.ts";
import { listed } from "../../text.ts";
import { CONFLICT_MARKER } from "../verify/fitness/markers.ts";
import type { Work } from "../work.ts";
import type { Refused } from "./commit-hooks.ts";

/** Sends an agent back to the conflicts that staging would hide, and to markers in the files that a script names. */
export async function refuseUnresolved(work: Work, conflicts: string[]): Promise<Refused | undefined> {
  const marked = await withMarkers(work, conflicts);
  if (marked.length > 0) {
    const reason = `conflict markers are left in ${listed(marked)}`;
    return { kind: "refused", reason, output: reason };
  }
  const untouched = await unmarkedConflicts(work.slot.tree);
  if (untouched.length === 0) return undefined;
  const reason = `the conflict in ${listed(untouched)} is not resolved`;
  const cure = "Git could not mark it, and left one side's version. Carry the other side's change over, and stage it.";
  return { kind: "refused", reason, output: `${reason}. ${cure}` };
}

async function withMarkers({ slot }: Work, paths: string[]): Promise<string[]> {
  const marked: string[] = [];
  for (const path of paths.filter((name) => isFile(join(slot.dir, name)))) {
    if (CONFLICT_MARKER.test(await Bun.file(join(slot.dir, path)).text())) marked.push(path);
  }
  return marked;
}
