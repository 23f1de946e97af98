import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { messageOf, UsageError } from "../errors.ts";

/** Parses and validates YAML. Throws one error that lists every problem as `file:line: cause`. */
export function parseYaml<T>(text: string, file: string, schema: z.ZodType<T>): T {
  const lines = new LineCounter();
  const document = parseDocument(text, { lineCounter: lines, prettyErrors: false, merge: true });
  const at = (offset: number, message: string): string => `${file}:${lines.linePos(offset).line}: ${message}`;

  const [syntax] = document.errors;
  if (syntax)
    throw new UsageError(at(syntax.pos[0], `not valid YAML: ${syntax.message}. Check indentation and quotes.`));

  const parsed = schema.safeParse(plainValue(document, file) ?? {});
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.flatMap(mostSpecific).flatMap((issue) => {
    if (issue.code !== "unrecognized_keys") {
      return at(offsetOf(document, issue.path), `${issue.path.join(".") || "the file"}: ${issue.message}`);
    }
    return issue.keys.map((key) =>
      at(offsetOf(document, [...issue.path, key]), `unknown key "${key}". ${issue.message}`),
    );
  });
  throw new UsageError(problems.join("\n"));
}

function plainValue(document: Document, file: string): unknown {
  try {
    // A key with nothing after it, as when its lines are commented out, is a key left out.
    return document.toJS({
      reviver: (key, value) => (value === null && !/^\d*$/.test(String(key)) ? undefined : value),
    });
  } catch (error) {
    throw new UsageError(`${file}:1: ${messageOf(error)}. Write the values out in place of the aliases.`);
  }
}

/** Of a union's complaints, those of the one form that the value has the shape of. */
function mostSpecific(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== "invalid_union") return [issue];
  const inside = issue.errors.find((form) =>
    form.every(({ code, path }) => path.length > 0 || code === "unrecognized_keys"),
  );
  return inside?.flatMap((part) => mostSpecific({ ...part, path: [...issue.path, ...part.path] })) ?? [issue];
}

function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, path.slice(0, -1));
}
