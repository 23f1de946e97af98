import { basename, parse } from "node:path";
import { type Entry, type Format, Misread } from "./format.ts";
import { markdown } from "./markdown.ts";
import { readSaved, type Saved } from "./saved.ts";

/** The first that accepts a file's name reads it. */
const FORMATS: Format[] = [markdown];

export interface StoryFile extends Saved {
  kind: "read";
  name: string;
  format: Format;
  entries: Entry[];
}

export interface MisreadFile {
  kind: "misread";
  key: string;
  line: number;
  cause: string;
}

/** Undefined if the file is gone, or is not one that holds stories. */
export function readStoryFile(path: string, name = basename(path)): StoryFile | MisreadFile | undefined {
  const format = name.startsWith(".") ? undefined : FORMATS.find((one) => one.accepts(name));
  try {
    const saved = format && readSaved(path);
    return saved && { kind: "read", name, format, ...saved, entries: format.read(saved.text, name) };
  } catch (error) {
    if (!(error instanceof Misread)) throw error;
    return { kind: "misread", key: error.key ?? parse(name).name, line: error.line, cause: error.message };
  }
}

/** Every status in the file, or in another version of its text, as one comparable value. */
export function statusesOf(file: StoryFile, text = file.text): string {
  const entries = text === file.text ? file.entries : file.format.read(text, file.name);
  return entries.map(({ story }) => story.status).join();
}
