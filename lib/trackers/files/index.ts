import { readdirSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { codeOf, messageOf, UsageError } from "../../errors.ts";
import type { Store } from "../../run/journal.ts";
import { writeAtomically } from "../../workspace/files.ts";
import type { Backlog, Story, Tracker, Unreadable } from "../tracker.ts";
import { type Entry, foldKey } from "./format.ts";
import { describeWrite, type StatusEdit, versionsOf, writesBehind } from "./status-edit.ts";
import { readStoryFile, type StoryFile, statusesOf } from "./story-file.ts";

const DEFAULT_FOLDER = "backlog";
const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;

interface Place {
  key: string;
  name: string;
  line: number;
}

export interface FilesOptions {
  root: string;
  /** The folder of story files, from `root`. */
  path: string;
  /** Where `mark` records its writes for `commitStatusEdits`. */
  edits?: Store<StatusEdit>;
}

export function filesTracker({ root, path, edits }: FilesOptions): Tracker {
  const folder = resolve(root, path);
  const shown = (name: string): string => relative(root, join(folder, name));
  const recorded = edits ?? new Map<string, StatusEdit>();
  /** Where each key was last seen. It only says which file to read. */
  let places = new Map<string, Place>();

  function fileNames(): string[] {
    try {
      return readdirSync(folder).sort(inNaturalOrder);
    } catch (error) {
      const code = codeOf(error);
      if (code === "ENOENT" && folder === resolve(root, DEFAULT_FOLDER)) return [];
      const cause = code === "ENOENT" ? "does not exist" : code === "ENOTDIR" ? "is not a folder" : undefined;
      throw new UsageError(
        `The backlog ${path} ${cause ?? `cannot be read (${messageOf(error)})`}. Set tracker.path in adscaile.yaml to a folder of story files.`,
      );
    }
  }

  /** Reads the named files, and adds their keys to those that are known. */
  function scan(names: string[], known: Place[]): Backlog {
    const seen = [...known];
    const entries: Entry[] = [];
    const unreadable: Unreadable[] = [];
    for (const name of names) {
      const file = readStoryFile(join(folder, name));
      if (file?.kind === "misread") {
        seen.push({ key: file.key, name, line: file.line });
        unreadable.push({ key: file.key, message: `${shown(name)}:${file.line}: ${file.cause}` });
      }
      for (const entry of file?.kind === "read" ? file.entries : []) {
        seen.push({ key: entry.story.key, name, line: entry.line });
        entries.push(entry);
      }
    }
    places = byKey(seen, shown);
    return { stories: entries.map(linked), unreadable };
  }

  function linked({ story }: Entry): Story {
    const spelled = (key: string): string =>
      (places.get(foldKey(key)) ?? places.get(foldKey(key).replace(/\.md$/, "")))?.key ?? key;
    return {
      ...story,
      ready: story.status !== "done" && story.status !== "blocked",
      blockedBy: [...new Set(story.blockedBy.map(spelled))],
      parent: story.parent && spelled(story.parent),
    };
  }

  function readKnown(key: string): { file: StoryFile; entry: Entry } | undefined {
    const place = places.get(foldKey(key));
    const file = place && readStoryFile(join(folder, place.name));
    if (file?.kind !== "read") return undefined;
    const entry = file.entries.find(({ story }) => foldKey(story.key) === foldKey(key));
    return entry && { file, entry };
  }

  /** A story that is not where it was may be in a new or renamed file, so those are read too. */
  function find(key: string): ReturnType<typeof readKnown> {
    const found = readKnown(key);
    if (found) return found;
    const names = new Set(fileNames());
    const stale = places.get(foldKey(key))?.name;
    const known = [...places.values()].filter(({ name }) => name !== stale && names.has(name));
    scan([...names.difference(new Set(known.map(({ name }) => name)))], known);
    return readKnown(key);
  }

  return {
    list: async () => scan(fileNames(), []),

    async get(key) {
      const found = find(key);
      return found && linked(found.entry);
    },

    async mark(key, { status }) {
      const found = find(key);
      if (!found) throw new Error(`${key} cannot be marked ${status}: its file in ${path} is gone or unreadable.`);
      const { file, entry } = found;
      if (entry.story.status === status) return;

      const target = realpathSync(join(folder, file.name));
      const id = relative(realpathSync(root), target);
      const edit = recorded.get(id);
      const changed = file.format.withStatus(file.text, status, entry.story.key);
      // Going back to an earlier status brings back its spelling, so a story that is put down leaves no diff.
      const wanted = statusesOf(file, changed);
      const text = versionsOf(file.text, edit).find((version) => statusesOf(file, version) === wanted) ?? changed;

      const write = describeWrite(entry.story.key, file.text, text);
      recorded.set(id, { name: file.name, writes: [...writesBehind(file.text, edit), write] });
      writeAtomically(target, file.encode(text));
    },
  };
}

function byKey(seen: Place[], shown: (name: string) => string): Map<string, Place> {
  const places = new Map<string, Place>();
  const clashes: string[] = [];
  for (const place of seen) {
    const first = places.get(foldKey(place.key));
    if (first === undefined) places.set(foldKey(place.key), place);
    else {
      clashes.push(
        `${shown(place.name)}:${place.line}: duplicate key "${place.key}", also in ${shown(first.name)}:${first.line}. Give each story its own key.`,
      );
    }
  }
  if (clashes.length > 0) throw new UsageError(clashes.slice(0, 20).join("\n"));
  return places;
}
