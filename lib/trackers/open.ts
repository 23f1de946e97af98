import type { Surroundings } from "../forges/forge.ts";
import type { Config } from "../run/config-schema.ts";
import type { Journal, Store } from "../run/journal.ts";
import { filesTracker } from "./files/index.ts";
import type { StatusEdit } from "./files/status-commit.ts";
import type { Tracker } from "./tracker.ts";

export function statusEdits(journal: Journal): Store<StatusEdit> {
  return journal.facts("status-edit");
}

/** An adapter is loaded only where it is configured. */
export async function openTracker(
  { tracker }: Config,
  { root, journal, ...surroundings }: Surroundings & { root: string; journal?: Journal },
): Promise<Tracker> {
  switch (tracker.kind) {
    case "files":
      return filesTracker({ root, path: tracker.path, edits: journal && statusEdits(journal) });
    case "jira":
      return (await import("./jira/index.ts")).jiraTracker(tracker, surroundings);
    case "github":
      return (await import("./github.ts")).githubTracker(tracker, surroundings);
    case "gitea":
      return (await import("./gitea.ts")).giteaTracker(tracker, surroundings);
  }
}
