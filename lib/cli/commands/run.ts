import { UsageError } from "../../errors.ts";
import { builtInNames, loadWorkflow } from "../catalog.ts";
import type { Command } from "../command.ts";
import { firstWord } from "../words.ts";
import { runFromArguments } from "../workflow.ts";

const run: Command = async (argv, _name, description) => {
  const { word, rest } = firstWord(argv);
  if (word !== undefined) {
    const { workflow, source } = await loadWorkflow(word);
    return runFromArguments(workflow, source, rest);
  }
  const usage = `Usage: adscaile run NAME|FILE [TASK] [flags]\n\n${description} Built in: ${builtInNames().join(", ")}.\n\`adscaile run NAME --help\` shows a workflow's flags.`;
  if (!rest.includes("--help") && !rest.includes("-h")) throw new UsageError(usage);
  console.log(usage);
  return 0;
};

export default run;
