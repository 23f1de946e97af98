import { shellWord } from "../../text.ts";
import { membersOf } from "./edges.ts";
import type { Written } from "./nodes.ts";

/** Whether it leaves something that a person could approve, and can do it over after a rejection. */
export function makes(node: Written): boolean {
  const { action } = node;
  if (action?.kind === "stage") return action.stage !== "review" && action.stage !== "memory";
  return action?.kind === "skill" ? action.manner !== "judges" : membersOf(node).some(makes);
}

/** Whether it may change the worktree. */
export function writes({ action }: Written): boolean {
  if (action?.kind === "stage") return action.stage === "execution";
  return action?.kind === "skill" ? action.manner === "changes" : action?.kind === "command" && !action.readOnly;
}

export function needsChecks({ action }: Written): boolean {
  return action?.kind === "checks" || (action?.kind === "stage" && ["execution", "review"].includes(action.stage));
}

export function needsAgents({ action }: Written): boolean {
  return action?.kind === "stage" || action?.kind === "skill" || action?.kind === "judge";
}

export function lineOf(run: string | string[]): string {
  return typeof run === "string" ? run : run.map(shellWord).join(" ");
}

/** What it does, in a few words. */
export function describe(node: Written): string {
  return node.title ? `${node.title} (${deed(node)})` : deed(node);
}

function deed({ action }: Written): string {
  switch (action?.kind) {
    case "stage":
      return `the stage ${action.stage}`;
    case "skill":
      return `the skill ${action.name}, which ${action.manner === "changes" ? "may change files" : action.manner}`;
    case "command":
      return `runs \`${lineOf(action.run)}\``;
    case "checks":
      return "the project's checks";
    case "judge":
      return `a reviewer judges: ${action.by}`;
    case "checkpoint":
      return `a person approves: ${action.name}`;
    case "parallel": {
      const { first = [], then = [] } = Object.groupBy(action.members, (one) => (writes(one) ? "first" : "then"));
      const list = (how: string, members: Written[]): string[] =>
        members.length === 0 ? [] : [`${how}: ${members.map(({ id }) => id).join(", ")}`];
      return [...list("one by one", first), ...list("at once", then)].join("; then ");
    }
    case undefined:
      return "";
  }
}
