import { parse } from "node:path";
import { isScalar, isSeq } from "yaml";
import { oneLine } from "../../text.ts";
import type { Status } from "../tracker.ts";
import { type Entry, type Format, Misread } from "./format.ts";
import { type Field, guessKey, readFrontMatter, refuseLooseFields } from "./front-matter.ts";
import { outline } from "./outline.ts";
import { meansNone, priorityNamed, statusNamed } from "./words.ts";

/** One story a file: optional front matter, then Markdown. */
export const markdown: Format = {
  accepts: (name) => /\.(md|markdown)$/i.test(name) && !/^readme\./i.test(name),
  read(text, name) {
    try {
      return [readStory(text, name)];
    } catch (error) {
      if (error instanceof Misread) error.key = guessKey(text);
      throw error;
    }
  },
  withStatus,
};

function readStory(text: string, name: string): Entry {
  if (text.trim() === "") throw new Misread(1, "the file is empty. Say what is wanted, or delete it.");
  const front = readFrontMatter(text);
  if (front === undefined) refuseLooseFields(text);
  const fields = front?.fields;
  const body = (front ? [text.slice(0, front.start), text.slice(front.end)] : [text])
    .map(tidy)
    .filter(Boolean)
    .join("\n\n");
  const { heading, subtasks } = outline(body);
  const key = single(fields?.get("key")) || parse(name).name;
  const priority = fields?.get("priority")?.value;
  const story = {
    key,
    title: single(fields?.get("title")) || heading || key,
    body,
    status: statusIn(fields?.get("status")),
    blockedBy: keysIn(fields?.get("blockedBy")),
    parent: parentIn(fields?.get("parent")),
    subtasks,
    priority: isScalar(priority) ? priorityNamed(String(priority.value)) : undefined,
  };
  return { story, line: fields?.get("key")?.line ?? 1 };
}

/** Plain line ends and no blank lines around, so that the body is the same however the file was saved. */
function tidy(text: string): string {
  const lines = text.replace(/\r\n?/g, "\n").trimEnd();
  return lines.slice(lines.lastIndexOf("\n", lines.search(/\S/)) + 1);
}

function single(field: Field | undefined): string {
  if (!field?.value) return "";
  if (field.name !== "title") refuseHash(field);
  if (isScalar(field.value)) return String(field.value.value).replace(/\s+/g, " ").trim();
  throw new Misread(field.line, `${field.name} is not one plain value. Write one, in quotes if it starts with a sign.`);
}

function statusIn(field: Field | undefined): Status {
  const word = single(field);
  const status = word === "" ? "todo" : statusNamed(word);
  if (status) return status;
  const cause = `unknown status "${oneLine(word, 40)}"`;
  throw new Misread(field?.line ?? 1, `${cause}. Use todo, in-progress, in-review, done or blocked.`);
}

function keysIn(field: Field | undefined): string[] {
  if (!field?.value) return [];
  refuseHash(field);
  const { value, line, name } = field;
  const keys = (isSeq(value) ? value.items : [value]).flatMap((item) => {
    if (!isScalar(item))
      throw new Misread(line, `${name} holds something that is not a key. Write it like [P-1, P-2].`);
    return String(item.value).split(isSeq(value) && item.type !== "PLAIN" ? "\n" : /[,;\n]/);
  });
  return keys.map((key) => key.trim()).filter((key) => !meansNone(key));
}

function parentIn(field: Field | undefined): string | undefined {
  const [parent, ...others] = keysIn(field);
  if (field && others.length > 0) throw new Misread(field.line, "a story has one parent at most. Keep one.");
  return parent;
}

/** To YAML, `blockedBy: #12` is a comment, and the blocker would be lost without a word. */
function refuseHash({ source, line, name }: Field): void {
  const number = source.match(/(?:^|[,[]|^ *-) +(#\d+)/m)?.[1];
  if (number) throw new Misread(line, `${name}: YAML takes ${number} for a comment. Drop the # or add quotes.`);
}

function withStatus(text: string, status: Status): string {
  const newline = text.match(/\r\n?|\n/)?.[0] ?? "\n";
  const put = (start: number, end: number, words: string): string => text.slice(0, start) + words + text.slice(end);

  const front = readFrontMatter(text);
  if (front === undefined) return ["---", `status: ${status}`, "---", text].join(newline);
  const field = front.fields.get("status");
  if (field === undefined) return put(front.yamlEnd, front.yamlEnd, `${front.indent}status: ${status}${newline}`);

  const [from = 0, to = 0] = field.value?.range ?? [];
  const start = front.yamlStart + from;
  const typed = text.slice(start, front.yamlStart + to).trimEnd();
  if (typed === "") return put(field.afterColon, field.afterColon, ` ${status}`);
  const quote = typed.match(/^["']/)?.[0] ?? "";
  return put(start, start + typed.length, quote + status + quote);
}
