import type { Edge, Graph } from "../recipes/graph.ts";
import { oneLine } from "../text.ts";

export interface GraphDocument {
  workflow: string;
  description: string;
  nodes: { id: string; does: string }[];
  edges: Edge[];
}

export function graphDocument({ name, description, nodes, edges }: Graph): GraphDocument {
  return { workflow: name, description, nodes: nodes.map(({ id, does }) => ({ id, does })), edges };
}

/** The nodes in order. An edge is shown where it is more than "on to the next line". */
export function graphLines({ workflow, description, nodes, edges }: GraphDocument): string {
  const width = Math.max(...nodes.map(({ id }) => oneLine(id, 30).length));
  const lines = nodes.flatMap(({ id, does }, index) => {
    const next = nodes[index + 1]?.id;
    const own = edges.filter(({ from }) => from === id);
    const ways = own
      .filter(({ to, when, limit }) => when === "failed" || to !== next || limit !== undefined)
      .map(wayOf);
    if (next !== undefined && !own.some(({ when }) => when === "passed")) ways.unshift("then the end");
    const label = `${String(index + 1).padStart(3)}. ${oneLine(id, 30).padEnd(width)}  `;
    return [label + oneLine(does, 300), ...ways.map((way) => " ".repeat(label.length) + way)];
  });
  return [[oneLine(workflow), oneLine(description, 300)].filter(Boolean).join(": "), "", ...lines].join("\n");
}

function wayOf({ to, when, limit, thenEnds, only }: Edge): string {
  const start = [when === "failed" ? "if it fails" : "then", only && oneLine(only)].filter(Boolean).join(", ");
  if (limit === 0) return `${start} ${thenEnds ? "the end" : "→ the run fails"}`;
  const times = limit === 1 ? "once" : `${limit} times`;
  const bound = limit === undefined ? "" : thenEnds ? ` (${times}, then the end)` : ` (at most ${times})`;
  return `${start} → ${oneLine(to)}${bound}`;
}
