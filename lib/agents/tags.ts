import { z } from "zod";
import { messageOf } from "../errors.ts";

/** The shape of an answer: JSON inside a tag. */
export interface Contract<T> {
  tag: string;
  /** The JSON as the agent is shown it. It is not valid, so an agent that only echoes it has not answered. */
  shape: string;
  schema: z.ZodType<T>;
  /** The JSON that lets the workflow go on. A dry run takes it for the answer. */
  passing?: unknown;
}

export type Reading<T> = { kind: "read"; value: T } | { kind: "malformed"; error: string };

/** A summary may mention the tag itself, so this many openings are tried, from the last one backwards. */
const OPENINGS_TRIED = 20;

/** Reads the last tag of its kind. */
export function readTag<T>(answer: string, { tag, schema }: Contract<T>): Reading<T> {
  const [open, close] = [`<${tag}>`, `</${tag}>`];
  const end = answer.lastIndexOf(close);
  let start = end < 0 ? -1 : answer.lastIndexOf(open, end);
  if (start < 0) return { kind: "malformed", error: `there is no ${open}…${close} in the answer` };
  if (new RegExp(`${open}\\s*[{\`]`).test(answer.slice(end))) {
    return { kind: "malformed", error: `the last ${open} is not closed` };
  }

  let error: string | undefined;
  for (let tried = 0; tried < OPENINGS_TRIED && start >= 0; tried++) {
    const json = answer
      .slice(start + open.length, end)
      .trim()
      .replace(/^```\w*|```$/g, "");
    try {
      const parsed = schema.safeParse(JSON.parse(json));
      if (parsed.success) return { kind: "read", value: parsed.data };
      return { kind: "malformed", error: `${open} has the wrong shape: ${z.prettifyError(parsed.error)}` };
    } catch (syntax) {
      error ??= `${open} does not hold valid JSON: ${messageOf(syntax)}`;
    }
    start = start === 0 ? -1 : answer.lastIndexOf(open, start - 1);
  }
  return { kind: "malformed", error: error ?? "" };
}

/** The text of the last `<blocked>`, if the agent asks for a person. */
export function readBlocked(answer: string): string | undefined {
  const end = answer.lastIndexOf("</blocked>");
  const start = end < 0 ? -1 : answer.lastIndexOf("<blocked>", end);
  return start < 0 ? undefined : answer.slice(start + "<blocked>".length, end).trim() || "it gave no reason";
}
