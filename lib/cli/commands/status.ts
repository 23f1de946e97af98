import { closingTable } from "../../ui/table.ts";
import { command } from "../command.ts";
import { report, sayNext } from "../exit.ts";
import { flag } from "../flags.ts";
import { findRun, NO_RUNS, nextFor, openHistory, summaryOf } from "../history.ts";

export default command(
  { run: flag.argument("RUN", "a run or a workflow's name (default: the latest)") },
  async (flags) => {
    using history = await openHistory(flags.repo);
    if (history.runs.length === 0 && flags.run === undefined)
      return void report(flags.json, { run: null, stories: [] }, () => NO_RUNS);
    const run = findRun(history, flags.run);
    const summary = summaryOf(history, run);
    const heading = `Run ${run.id} (${run.workflow}): ${summary.status}${summary.reason ? `. ${summary.reason}` : ""}`;
    report(flags.json, summary, () => `${heading}\n\n${closingTable(summary)}`);
    if (summary.status === "paused") sayNext(nextFor(history, run), flags.repo);
  },
);
