import { z } from "zod";
import { oneLine } from "../../text.ts";
import type { Choices } from "../graph.ts";
import { type Condition, isVariableName, readCondition } from "./conditions.ts";
import { count, type Fields, seconds } from "./fields.ts";
import type { Resources, Workspace } from "./resources.ts";
import { type Names, parallel, readStep, type Step } from "./steps.ts";
import { VARIABLES } from "./variables.ts";

const MOST_CYCLES = 1000;
const UNBOUNDED_CYCLES = 25;

export interface Loop {
  mode: "once" | "fixed" | "infinite";
  cycles: number;
  /** The number of cycles is ours, so to reach it is to fail. */
  isOpenEnded: boolean;
  stopsWhenResolved: boolean;
  convergence: Condition[];
}

export interface Safety {
  failedCycles: number;
  itemFailures: number;
  shortestCycleSeconds: number;
  timeoutSeconds?: number;
}

export interface Workflow {
  name: string;
  workspace: Workspace;
  /** Those that are switched on. */
  steps: Step[];
  names: Names;
  maxParallel: number;
  loop: Loop;
  safety: Safety;
}

export function readWorkflow(spec: Fields, name: string, resources: Resources, choices: Choices): Workflow {
  const written = spec.get("steps", z.unknown());
  const names = namesIn(Array.isArray(written) ? written : []);
  const ids = new Set<string>();
  const steps = spec.each("steps", (fields) => {
    const step = readStep(fields, resources, names);
    if (step && ids.has(step.id)) fields.error("id", `two steps have the id "${oneLine(step.id)}". Rename one.`);
    if (step) ids.add(step.id);
    return step;
  });
  if (steps.length === 0) spec.error("steps", "the workflow has no step that can run. Add one, or enable one.");

  spec.within("finalize", (finalize) =>
    finalize.refuse("rules", "finalize rules are not applied, and a failure left open fails the run. Take them out."),
  );
  spec.refuse("stagger_delay_ms", "take it out, and lower max_parallel if need be.");
  spec.refuse("item_isolation", "all items share one worktree. Take it out, and set max_parallel: 1.");
  for (const key of ["adaptive", "dynamic_steps"]) spec.refuse(key, "write the steps out, with prehooks.");
  return {
    name,
    workspace: resources.workspace,
    steps,
    names,
    maxParallel: spec.get("max_parallel", parallel) ?? 1,
    loop: spec.within("loop", (loop) => readLoop(loop, names, choices)),
    safety: spec.within("safety", readSafety),
  };
}

const named = z.object({ id: z.string().trim() });
const capturing = z.object({ behavior: z.object({ captures: z.array(z.object({ var: z.string().trim() })) }) });

/** Looked for before the steps are read, because a step may name what a later one left in the cycle before. */
function namesIn(steps: unknown[]): Names {
  const ids = steps.flatMap((step) => named.safeParse(step).data?.id ?? []);
  const captured = steps.flatMap((step) => capturing.safeParse(step).data?.behavior.captures ?? []);
  const captures = [...new Set(captured.map((capture) => capture.var))].filter(isVariableName);
  // The format always has the plan's, so a shared template may name them.
  const outputs = ["plan", ...ids].flatMap((id) => [`${id}_output`, `${id}_output_path`]);
  return { captures, placeholders: new Set([...VARIABLES, ...outputs, ...captures]) };
}

function readLoop(loop: Fields, { captures }: Names, { maxIterations }: Choices): Loop {
  const mode = loop.get("mode", z.enum(["once", "fixed", "infinite"])) ?? "once";
  const written = (mode === "fixed" ? loop.need : loop.get)("max_cycles", count(MOST_CYCLES));
  if (mode === "once" && written !== undefined && written > 1) {
    loop.warn("max_cycles", "max_cycles is ignored: the mode is once. Set mode: fixed to repeat.");
  }
  const cycles = mode === "once" ? 1 : (maxIterations ?? written);
  const guards = ["enabled", "stop_when_no_unresolved"].map((key) => loop.get(key, z.boolean()) ?? true);
  return {
    mode,
    cycles: cycles ?? UNBOUNDED_CYCLES,
    isOpenEnded: cycles === undefined,
    stopsWhenResolved: guards.every(Boolean),
    convergence: loop.each("convergence_expr", (entry) => readCondition(entry, captures)),
  };
}

function readSafety(safety: Fields): Safety {
  const why = "nothing is rolled back or tagged. Each step's work is a commit on the run's own branch. Take it out.";
  for (const key of ["auto_rollback", "checkpoint_strategy"]) safety.refuse(key, why);
  return {
    failedCycles: safety.get("max_consecutive_failures", count(MOST_CYCLES)) ?? 3,
    itemFailures: safety.get("max_item_step_failures", count(MOST_CYCLES)) ?? 3,
    shortestCycleSeconds: safety.get("min_cycle_interval_secs", count(86_400, 0)) ?? 0,
    timeoutSeconds: safety.get("step_timeout_secs", seconds),
  };
}
