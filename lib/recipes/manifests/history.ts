import { z } from "zod";
import { oneLine } from "../../text.ts";
import type { Trail } from "../graph.ts";

const FIXES = ["fix", "ticket_fix", "retest"];
const FIXABLE = [...FIXES, "qa", "qa_testing", "build", "test", "lint"];

const turn = z.object({
  step: z.string(),
  type: z.string(),
  cycle: z.number(),
  item: z.string().optional(),
  began: z.number(),
  ended: z.number(),
  /** Why it failed, if it did. */
  failure: z.string().optional(),
  /** The item, or the task, takes no further step in this cycle. */
  returns: z.boolean().optional(),
  /** A guard's word that this cycle is the last. */
  stops: z.boolean().optional(),
  captured: z.array(z.tuple([z.string(), z.string()])).optional(),
  /** Only for a command. */
  ran: z
    .object({
      code: z.number(),
      stdoutFile: z.string(),
      stderrFile: z.string(),
      transcript: z.string(),
      confidence: z.number(),
      quality: z.number(),
    })
    .optional(),
});

/** One step, taken in one cycle for the task or for one item. */
export type Turn = z.infer<typeof turn>;

const kept = z.object({ turns: z.array(turn).default([]), nextCycle: z.number().optional() });

/** The `values` of a node's result. */
export type Kept = z.input<typeof kept>;

export interface History {
  cycle: number;
  turns: Turn[];
}

export function historyOf({ visits }: Trail): History {
  const all = visits.map(({ values }) => kept.parse(values ?? {}));
  return { cycle: all.findLast((one) => one.nextCycle)?.nextCycle ?? 1, turns: all.flatMap((one) => one.turns) };
}

/** An item sees its own turns and the task's. The task sees all. */
export function seenBy(item: string | undefined, turns: Turn[]): Turn[] {
  return turns.filter((one) => item === undefined || one.item === undefined || one.item === item);
}

export function isOf(kinds: string[], { step, type }: Turn): boolean {
  return kinds.includes(step) || kinds.includes(type);
}

/** What stands in for tickets. A failure is open until its step passes or, if it is of QA's kind, a fix or retest does. */
export function unresolved(turns: Turn[]): Turn[] {
  let open: Turn[] = [];
  for (const one of turns) {
    const isFix = one.failure === undefined && isOf(FIXES, one);
    const fixed = new Set(isFix ? seenBy(one.item, open).filter((failed) => isOf(FIXABLE, failed)) : []);
    open = open.filter((failed) => !fixed.has(failed) && (failed.step !== one.step || failed.item !== one.item));
    if (one.failure !== undefined) open.push(one);
  }
  return open;
}

export function describeFailure({ step, item, failure = "" }: Turn): string {
  return `"${oneLine(step)}"${item === undefined ? "" : ` on ${oneLine(item)}`} ${failure}`;
}
