import { z } from "zod";
import { messageOf } from "../errors.ts";
import { ownTags, type Span } from "./quotation.ts";

/** The shape of an answer: JSON inside a tag. */
export interface Contract<T> {
  tag: string;
  /** The JSON as the agent is shown it. It is not valid, so an agent that only echoes it has not answered. */
  shape: string;
  /** Sentences that explain the shape. They stand outside the tag, so that an agent does not copy them into it. */
  notes?: string[];
  schema: z.ZodType<T>;
  /** The JSON that lets the workflow go on. A dry run takes it for the answer. */
  passing?: unknown;
}

/** `start` and `end` are where the tag stands in the answer. */
export type Reading<T> = { kind: "read"; value: T; start: number; end: number } | { kind: "malformed"; error: string };

type Tag = Span & ({ json: unknown } | { error: string });

/** A summary may mention the tag itself, so this many closings are tried for each opening. */
const CLOSINGS_TRIED = 20;
/** An answer with more tags than this is no answer. */
const MOST_TAGS = 200;
export const NO_REASON = "it gave no reason";

/** Reads the last tag of its kind that the agent does not merely quote. `sources` is the text that it was shown. */
export function readTag<T>(answer: string, { tag, schema }: Contract<T>, sources: string[] = []): Reading<T> {
  const [open, close] = [`<${tag}>`, `</${tag}>`];
  const all = jsonTags(answer, open, close);
  if (all.length > MOST_TAGS) return malformed(`there are more than ${MOST_TAGS} ${open} tags. Give one`);
  const own = ownTags(answer, all, sources);
  const last = own.at(-1);
  if (last === undefined) {
    const hint = all.length > 0 ? ", except in quoted text. End with your own, on a line by itself" : "";
    return malformed(`there is no ${open}…${close} in the answer${hint}`);
  }
  if ("error" in last) return malformed(last.error);
  const parsed = schema.safeParse(last.json);
  if (!parsed.success) return malformed(`${open} has the wrong shape: ${z.prettifyError(parsed.error)}`);

  // A tag in code or quotation marks cannot give an approval, but it may be how the agent takes one back.
  const isNew = ({ start, end }: Span): boolean => !sources.some((source) => source.includes(answer.slice(start, end)));
  const corrections = isApproval(parsed.data) ? all.filter((one) => one.start > last.start && isNew(one)) : [];
  const others = [...own.slice(0, -1), ...corrections].map((one) => schema.safeParse("json" in one && one.json));
  if (isVerdict(parsed.data) && others.some(({ success, data }) => success && !Bun.deepEquals(data, parsed.data))) {
    return malformed(`there are ${open} tags that disagree. Give one`);
  }
  if (last.isDoubtful && isApproval(parsed.data)) {
    return malformed(
      `the ${open} may be quoted text, or taken back by the words around it. Answer with your own tag alone`,
    );
  }
  return { kind: "read", value: parsed.data, start: last.start, end: last.end };
}

/** The text of the last `<blocked>` from `start` on, if the agent itself asks for a person. */
export function readBlocked(answer: string, sources: string[] = [], start = 0): string | undefined {
  const spans = [...answer.matchAll(/<blocked>((?:(?!<blocked>).)*?)<\/blocked>/gs)]
    .map(({ index, 0: whole, 1: reason = "" }) => ({ start: index, end: index + whole.length, reason }))
    .filter((span) => span.start >= start)
    .slice(-MOST_TAGS);
  // A hand-back is optional, so one in code or in mid-sentence is more likely an example, unless the answer ends with it.
  const last = ownTags(answer, spans, sources).findLast(
    ({ inCode, isIndented, inSentence, isLast }) => isLast || !(inCode || isIndented || inSentence),
  );
  return last && (last.reason.trim() || NO_REASON);
}

function malformed(error: string): Reading<never> {
  return { kind: "malformed", error };
}

/** A plan may be corrected further down. A judgement may not. */
function isVerdict(value: unknown): boolean {
  return Object.entries(value ?? {}).some(([name, field]) => name === "verdict" || typeof field === "boolean");
}

function isApproval(value: unknown): boolean {
  return Object.entries(value ?? {}).some(([name, field]) =>
    name === "verdict" ? field !== "changes" : field === true,
  );
}

/** Every attempt at the tag, in order. A tag inside another's JSON is part of that, and a bare mention is none. */
function jsonTags(answer: string, open: string, close: string): Tag[] {
  const tags: Tag[] = [];
  for (let start = answer.indexOf(open); start >= 0 && tags.length <= MOST_TAGS; ) {
    const tag = tagAt(answer, start, open, close);
    if (tag) tags.push(tag);
    start = answer.indexOf(open, tag?.end ?? start + open.length);
  }
  return tags;
}

function tagAt(answer: string, start: number, open: string, close: string): Tag | undefined {
  const from = start + open.length;
  const reopened = answer.indexOf(open, from);
  const plain = answer.slice(from, reopened < 0 ? undefined : reopened);
  if (!/^\s*([{["]|```)/.test(plain) && !plain.includes(close)) return undefined;

  let error: string | undefined;
  let end = answer.indexOf(close, from);
  for (let tried = 0; tried < CLOSINGS_TRIED && end >= 0; tried++, end = answer.indexOf(close, end + 1)) {
    const json = answer
      .slice(from, end)
      .trim()
      .replace(/^```\w*|```$/g, "");
    try {
      return { start, end: end + close.length, json: JSON.parse(json) };
    } catch (syntax) {
      error ??= `${open} does not hold valid JSON: ${messageOf(syntax)}`;
    }
  }
  // Broken JSON runs to the closing that matches, so that a tag quoted inside it is not taken for the answer.
  const closings = /^\s*(```\w*\s*)?\{\s*"/.test(plain) && !plain.includes(close) ? 2 : 1;
  const parts = answer.slice(from).split(close, closings + 1);
  const length = parts.slice(0, closings).join(close).length + close.length;
  return {
    start,
    end: parts.length > closings ? from + length : from,
    error: error ?? `the last ${open} is not closed`,
  };
}
