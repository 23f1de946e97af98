import { UsageError } from "../errors.ts";
import { shellWord } from "../text.ts";
import { asDryRun, stepList } from "../ui/dry-run.ts";
import type { Summary } from "../ui/summary.ts";
import { report, sayNext } from "./exit.ts";
import { commandLine, type Flags, type Typed, valuesOf } from "./flags.ts";
import { RUN_FLAGS } from "./run-flags.ts";
import type { Workflow } from "./workflow.ts";

/** A workflow, and how it was asked for. */
export interface Invocation<F extends Flags> {
  workflow: Workflow<F>;
  source: string;
  typed: Typed;
}

/** Prints the dry run of a workflow that can tell its steps with no rehearsal, and says whether it could. */
export function reportOutline<F extends Flags>(invocation: Invocation<F>): boolean {
  const { workflow, typed } = invocation;
  if (workflow.execute) {
    throw new UsageError(`${workflow.name} works on a backlog. For its dry run, give --phasesOnly plan.`);
  }
  const outline = workflow.outline?.(valuesOf(typed, workflow.args));
  if (outline) reportDry(invocation, { ...outline.document, dryRun: true }, outline.text);
  return outline !== undefined;
}

export function reportRehearsal<F extends Flags>(invocation: Invocation<F>, summary: Summary, errors: unknown[]): void {
  if (errors.length > 0) throw errors[0];
  reportDry(invocation, asDryRun(summary), stepList(summary));
}

function reportDry<F extends Flags>({ workflow, source, typed }: Invocation<F>, document: object, text: string): void {
  const { json, repo } = valuesOf(typed, RUN_FLAGS);
  report(json, document, () => text);
  const flags = commandLine({ ...typed, dryRun: undefined, repo: undefined }, { ...workflow.args, ...RUN_FLAGS });
  sayNext(`adscaile run ${shellWord(source)}${flags}`, repo);
}
