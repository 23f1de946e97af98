import { closingTable } from "../../ui/table.ts";
import { fileOfSource, loadWorkflow } from "../catalog.ts";
import { command } from "../command.ts";
import { report } from "../exit.ts";
import { flag } from "../flags.ts";
import { findRun, isUnfinished, openHistory, summaryOf } from "../history.ts";
import { LIMIT_FLAGS, UNATTENDED } from "../run-flags.ts";
import { runWorkflow } from "../runner.ts";

const flags = {
  run: flag.argument("RUN", "the run (default: the latest unfinished one)"),
  ...LIMIT_FLAGS,
  unattended: UNATTENDED,
};

export default command(flags, async ({ run: name, repo, json }, { run: _, ...typed }) => {
  using history = await openHistory(repo);
  const run = findRun(history, name ?? history.runs.find((one) => isUnfinished(history, one))?.id);
  if (run.status === "done") {
    console.error(`There is nothing to resume: run ${run.id} has finished. Start a new one with \`adscaile\`.`);
    const summary = summaryOf(history, run);
    return void report(json, summary, () => closingTable(summary));
  }
  const workflow = await loadWorkflow(await fileOfSource(run.source), repo);
  return runWorkflow(workflow, run.source, { ...run.flags, ...typed }, run);
});
