import { UsageError } from "../errors.ts";
import { decisionEvent, type Gate, type GateDecision, recordDecision, waitingGates } from "../journal/gates.ts";
import type { RunRecord } from "../journal/journal.ts";
import { readText } from "../services/files/saved.ts";
import { oneLine } from "../text.ts";
import type { History } from "./history.ts";

/** The latest gate that waits in a run of this id or workflow, or for a task of this key. */
export function waitingGate({ journal, runs }: History, name: string | undefined): Gate | undefined {
  for (const run of runs) {
    const gate = waitingGates(journal).get(run.id);
    if (gate && (name === undefined || [...namesOf(run), gate.key].includes(name))) return gate;
  }
}

/** Several runs may wait, so a person is told which one they have decided on. */
export function gateName({ title, key, run }: Gate): string {
  return `"${title}"${key ? ` of ${key}` : ""} in run ${run}`;
}

/** Where no gate waits, a name that is no run's is taken for a story's key. */
export function storyNamed({ runs }: History, name: string | undefined): string {
  if (name === undefined || runs.some((run) => namesOf(run).includes(name))) throw nothingWaits(name);
  return name;
}

function namesOf({ id, workflow }: RunRecord): string[] {
  return [id, id.slice(-4), workflow];
}

function nothingWaits(name: string | undefined): UsageError {
  const where = name === undefined ? "" : ` in "${oneLine(name)}"`;
  return new UsageError(`Nothing waits for approval${where}. \`adscaile status\` shows where the latest run stands.`);
}

/** Records a decision on the content as it is now: a person who has edited the file decides on their own edit. */
export function decide({ journal }: History, asked: Gate, decision: GateDecision): void {
  const text = asked.file === undefined ? asked.text : journal.mask(readText(asked.file)?.trim() ?? "");
  if (asked.file !== undefined && text === "" && decision.kind === "approved") {
    throw new UsageError(`${asked.file} is missing or empty. Put it back, or reject it to have it written anew.`);
  }
  const gate = { ...asked, text };
  recordDecision(journal, gate, decision);
  journal.append(gate.run, { at: Date.now(), scope: gate.path, story: gate.key, ...decisionEvent(gate, decision) });
}
