import { progressLine } from "../../ui/lines.ts";
import { command } from "../command.ts";
import { report } from "../exit.ts";
import { flag } from "../flags.ts";
import { findRun, openHistory } from "../history.ts";

export default command({ run: flag.argument("RUN", "the run (default: the latest)") }, async (flags) => {
  using history = await openHistory(flags.repo);
  const run = findRun(history, flags.run);
  const events = history.journal.events(run.id);
  report(flags.json, { run: run.id, events }, () => events.flatMap((event) => progressLine(event) ?? []).join("\n"));
});
