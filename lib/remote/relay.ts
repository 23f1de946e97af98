import { basename, join } from "node:path";
import type { Event } from "../run/events.ts";
import { type Job, runFolder } from "../run/job.ts";
import { writeAtomically } from "../workspace/files.ts";
import type { Progress } from "./dossier.ts";

/** What became of a story or a run is the coordinator's alone to say. */
const OURS_ALONE: Event["type"][] = ["run-started", "run-ended", "planned", "story", "landed", "proposed", "next"];

/** Writes what workers report into the run's own journal and folder, each event once. */
export function relayInto(run: Job): (job: Job, news: Pick<Progress, "events"> & Partial<Progress>) => void {
  const seen = new Set(run.journal.events(run.id).map(({ relayed }) => relayed));
  const pathOf = (name: string): string => join(runFolder(run.repo.root, run.id), "calls", basename(name));

  return (job, { events, transcripts = {} }) => {
    for (const [name, text] of Object.entries(transcripts)) writeAtomically(pathOf(name), job.journal.mask(text));
    for (const event of events.filter(({ type, relayed }) => !seen.has(relayed) && !OURS_ALONE.includes(type))) {
      seen.add(event.relayed);
      const transcript = event.type === "agent-started" && { transcript: pathOf(event.transcript) };
      // A worker's clock that runs ahead would lengthen the whole run in the report.
      const at = Math.min(event.at, Date.now());
      const ours: Event = { ...event, ...transcript, at, scope: job.path + event.scope, story: job.key };
      job.emit(ours);
      if (event.type === "wait") job.budget.hold(event.until, event.reason);
    }
  };
}
