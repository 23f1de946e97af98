import type { Config } from "../run/config-schema.ts";
import type { Journal, Store } from "../run/journal.ts";
import { filesTracker } from "./files/index.ts";
import type { StatusEdit } from "./files/status-commit.ts";
import type { Tracker } from "./tracker.ts";

export function statusEdits(journal: Journal): Store<StatusEdit> {
  return journal.facts("status-edit");
}

export async function openTracker({ tracker }: Config, root: string, journal?: Journal): Promise<Tracker> {
  return filesTracker({ root, path: tracker.path, edits: journal && statusEdits(journal) });
}
