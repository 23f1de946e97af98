import type { Standing } from "../run/events.ts";
import type { Job } from "../run/job.ts";
import type { Store } from "../run/journal.ts";
import type { Change } from "../trackers/tracker.ts";

type Keeper = Pick<Job, "journal">;

/** What any later run must know about a story that was started and has not been closed. */
export interface StoryRecord {
  branch?: string;
  /** A person named it with `--story`, so it needs no ready label. */
  named?: boolean;
  startedAt?: number;
  /** The commit that the reviewer last approved. */
  approved?: string;
  handBack?: { note: string; answer?: string };
  /** The edits to protected paths that a person has allowed, as a digest. */
  released?: string;
  /** How often the merger has been called for it. */
  repairs?: number;
  /** The merger is at work on the branch, for this reason. */
  repairing?: Repair;
  /** The story has ended and its ticket has yet to be told. */
  closing?: { standing: Standing; change: Change; commit?: string };
}

export interface Repair {
  /** Unique, so that a later repair does not replay this one's steps. */
  id: string;
  /** What failed on the merge result. A conflict needs no words. */
  failure?: { what: string; output: string };
}

export function storyRecords({ journal }: Keeper): Store<StoryRecord> {
  return journal.facts("story");
}

export function recordOf(keeper: Keeper, key: string): StoryRecord | undefined {
  return storyRecords(keeper).get(key);
}

export function updateRecord(keeper: Keeper, key: string, change: StoryRecord): void {
  storyRecords(keeper).set(key, { ...recordOf(keeper, key), ...change });
}
