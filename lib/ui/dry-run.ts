import { oneLine } from "../text.ts";
import type { Step } from "./steps.ts";
import type { Summary } from "./summary.ts";

/** Without what only the stand-ins did. */
export function asDryRun({ approvals: _, artifacts: __, ...summary }: Summary): Summary & { dryRun: true } {
  const stories = summary.stories.map((story) => ({
    ...story,
    outcome: "planned" as const,
    reason: "a dry run",
    ms: 0,
  }));
  return { ...summary, stories, dryRun: true };
}

export function stepList({ workflow, steps = [] }: Summary): string {
  const width = Math.max(0, ...steps.map(({ name }) => name.length));
  const lines = steps.flatMap((step, index) => {
    const label = `${String(index + 1).padStart(3)}. ${step.name.padEnd(width)}  `;
    const [first = "", ...rest] = doings(step);
    return [label + first, ...rest.map((text) => " ".repeat(label.length) + text)].map((line) => line.trimEnd());
  });
  return [`Dry run of ${workflow}, where all goes well. No model was called, and nothing changed.`, "", ...lines].join(
    "\n",
  );
}

function doings({ agents, checks, gates }: Step): string[] {
  return [
    ...agents.map(({ role, model, prompt }) => `${role} (${model}): ${prompt}-prompt.md`),
    ...checks.map((command) => `check: ${oneLine(command)}`),
    ...gates.map((gate) => `gate: ${oneLine(gate)}`),
  ];
}
