import { UsageError } from "../errors.ts";
import { type Decision, decisionEvent, type Gate, recordDecision, waitingGates } from "../run/gates.ts";
import { lockHolder } from "../run/lock.ts";
import { oneLine } from "../text.ts";
import { readText } from "../trackers/files/saved.ts";
import type { History } from "./history.ts";

export function refuseAgents(): void {
  if (process.env.ADSCAILE_ROLE === undefined && process.env.ADSCAILE_SLOT === undefined) return;
  throw new UsageError("An agent cannot approve or reject. A person must run this command.");
}

/** The latest gate that waits in a run of this id or workflow, or for a task of this key. */
export function waitingGate({ journal, runs }: History, name: string | undefined): Gate | undefined {
  for (const { id, workflow } of runs) {
    const gate = waitingGates(journal).get(id);
    if (gate && (name === undefined || [id, id.slice(-4), workflow, gate.key].includes(name))) return gate;
  }
}

export function nothingWaits(name: string | undefined): UsageError {
  const where = name === undefined ? "" : ` in "${oneLine(name)}"`;
  return new UsageError(`Nothing waits for approval${where}. \`adscaile status\` shows where the latest run stands.`);
}

/** Records a decision on the content as it is now: a person who has edited the file decides on their own edit. */
export function decide({ journal, gitDir }: History, asked: Gate, decision: Decision): void {
  // Agents live only while a run does, so none can get here, whatever it does to its environment.
  const holder = lockHolder(gitDir);
  if (holder !== undefined) throw new UsageError(`${holder} is going. Decide when it has ended, or stop it first.`);
  const text = asked.file === undefined ? asked.text : journal.mask(readText(asked.file)?.trim() ?? "");
  const gate = { ...asked, text };
  recordDecision(journal, gate, decision);
  journal.append(gate.run, { at: Date.now(), scope: gate.path, story: gate.key, ...decisionEvent(gate, decision) });
}
