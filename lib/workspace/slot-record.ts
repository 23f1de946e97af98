import { existsSync, readFileSync } from "node:fs";
import { z } from "zod";
import { UsageError } from "../errors.ts";

/** What must be known about a slot after a crash. It lies beside the slot, so it outlives a lost journal too. */
const slotRecord = z.object({
  /** The untracked files that `provision` left. Missing until it has succeeded. */
  provisioned: z.array(z.string()).optional(),
  /** Untracked files that hooks made. They are nobody's work, and are never committed. */
  litter: z.array(z.string()).optional(),
  /** A digest of what the setup hook last ran on, where config lets it be skipped. */
  setUpFor: z.string().optional(),
  lastBranch: z.string().optional(),
  lease: z
    .object({
      snapshot: z.string(),
      mustRestore: z.boolean(),
      story: z.string().optional(),
      branch: z.string().optional(),
      /** The message for a commit of what an agent left behind. */
      salvageMessage: z.string(),
      /** Changes in the worktree are somebody's work, and not the leavings of a check or a checkout. */
      holdsWork: z.boolean(),
    })
    .optional(),
});

export type SlotRecord = z.infer<typeof slotRecord>;
export type Lease = NonNullable<SlotRecord["lease"]>;

export function readSlotRecord(file: string): SlotRecord {
  if (!existsSync(file)) return {};
  try {
    return slotRecord.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch {
    throw new UsageError(`${file} is damaged. Delete it: work in the slot is kept, and the slot is provisioned anew.`);
  }
}
