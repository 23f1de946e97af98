import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { codeOf, messageOf, UsageError } from "../../errors.ts";
import type { Store } from "../../journal/journal.ts";
import { writeAtomically } from "../../process/files.ts";
import { listed, shellWord } from "../../text.ts";
import type { Attachment, Backlog, Story, Tracker, Unreadable } from "../tracker.ts";
import { attachmentsOf, readAttachment } from "./attachments.ts";
import { createStoryFile } from "./create.ts";
import { type Entry, foldKey } from "./format.ts";
import { type KeptStatuses, keepStatus, landingTimes, withKeptStatus } from "./kept-status.ts";
import { isMarkdown, isTaskList, type Layout, layoutOf, liesWithTheDone } from "./layout.ts";
import { passedOver } from "./passed-over.ts";
import { type Place, Places } from "./places.ts";
import { describeWrite, type StatusEdit, versionsFor, writesBehind } from "./status-edit.ts";
import { entriesIn, isOnlyRead, keyOf, readStoryFile, type StoryFile } from "./story-file.ts";
import { currentTag } from "./task-master.ts";

const DEFAULT_FOLDER = "backlog";

/** The file of a story at work is read again and again, and is parsed only when it has changed. */
const PARSED_KEPT = 32;

interface FilesOptions {
  root: string;
  /** The backlog's folder or file, from `root`. */
  path: string;
  /** Where `mark` records its writes for `commitStatusEdits`. */
  edits?: Store<StatusEdit>;
  kept?: KeptStatuses;
  /** Task Master's. */
  tag?: string;
}

export function filesTracker({ root, path, edits, kept = new Map(), tag }: FilesOptions): Tracker {
  const recorded = edits ?? new Map<string, StatusEdit>();
  let folder = resolve(root, path);
  const shown = (name: string): string => relative(root, join(folder, name));
  let places = new Places([], shown);
  let latest: StoryFile | undefined;
  const parsed = new Map<string, StoryFile>();
  let landed: Map<string, number> | undefined;

  function layout(): Layout {
    try {
      return layoutOf(resolve(root, path));
    } catch (error) {
      const missing = codeOf(error) === "ENOENT";
      if (missing && resolve(root, path) === resolve(root, DEFAULT_FOLDER))
        return { folder, names: [], isOneStoryAFile: true };
      const cause = missing ? "does not exist" : `cannot be read (${messageOf(error)})`;
      throw new UsageError(
        `The backlog ${path} ${cause}. Set tracker.path in adscaile.yaml to a folder of story files, a prd.json or a tasks.json.`,
      );
    }
  }

  function fileNames(): string[] {
    const found = layout();
    folder = found.folder;
    return found.names;
  }

  function read(name: string): ReturnType<typeof readStoryFile> {
    const file = readStoryFile(join(folder, name), name, parsed.get(name), tag ?? currentTag(join(folder, name)));
    if (file?.kind !== "read") return file;
    if (parsed.size > PARSED_KEPT) parsed.clear();
    parsed.set(name, file);
    latest = file;
    return file;
  }

  /** Reads the named files, and adds their keys to those that are known. */
  function scan(names: string[], known: Place[]): Backlog {
    const seen = [...known];
    const entries: Entry[] = [];
    const unreadable: Unreadable[] = [];
    const notices: string[] = [];
    for (const name of names) {
      const file = read(name);
      for (const misread of file?.misreads ?? []) {
        const key = keyOf(misread, name);
        seen.push({ key, name, line: misread.line });
        unreadable.push({ key, message: `${shown(name)}:${misread.line}: ${misread.message}` });
      }
      if (file?.kind !== "read") continue;
      for (const entry of file.entries.filter(({ isAside }) => !isAside)) {
        seen.push({ key: entry.story.key, name, line: entry.line, aliases: entry.aliases });
        entries.push(current(file, entry));
      }
      if (!file.format.withStatus) notices.push(onlyRead(file));
    }
    places = new Places(seen, shown);
    return { stories: entries.map(linked), unreadable, notices };
  }

  function current({ format }: StoryFile, entry: Entry): Entry {
    return format.withStatus ? entry : withKeptStatus(kept, landed ?? new Map(), entry);
  }

  function onlyRead(file: StoryFile): string {
    const toClose = file.entries.filter(
      (one) => one.story.status !== "done" && current(file, one).story.status === "done",
    );
    const command = [file.format.closeWith, ...toClose.map(({ story }) => shellWord(story.key))].join(" ");
    const advice = toClose.length > 0 ? `Close what has landed: ${command}` : `Close what lands with \`${command}\`.`;
    return `${shown(file.name)} is only read, so statuses are kept in this checkout's journal. ${advice}`;
  }

  function linked({ story }: Entry): Story {
    return {
      ...story,
      ready: story.status !== "done" && story.status !== "blocked",
      blockedBy: [...new Set(story.blockedBy.map((link) => places.spelled(link)))],
      parent: story.parent && places.spelled(story.parent),
    };
  }

  function readKnown(key: string): { file: StoryFile; entry: Entry } | undefined {
    const name = (places.of(key) ?? (latest?.entries.some(({ isAside }) => isAside) ? latest : undefined))?.name;
    const file = name === undefined ? undefined : read(name);
    if (file?.kind !== "read") return undefined;
    const entry = file.entries.find(({ story }) => foldKey(story.key) === foldKey(key));
    return entry && { file, entry };
  }

  /** A story that is not where it was may be in a new, renamed or shared file, so those are read too. */
  function find(key: string): ReturnType<typeof readKnown> {
    const found = readKnown(key);
    if (found) return found;
    const names = new Set(fileNames());
    const stale = places.of(key)?.name;
    const known = places.all.filter(
      ({ name }) => name !== stale && isMarkdown(name) && !isTaskList(name) && names.has(name),
    );
    scan([...names.difference(new Set(known.map(({ name }) => name)))], known);
    return readKnown(key);
  }

  function attachedTo({ file, entry }: { file: StoryFile; entry: Entry }): Promise<Attachment[]> {
    const storyPaths = (): string[] => fileNames().map((name) => join(folder, name));
    return attachmentsOf(entry.story, {
      root,
      path: join(folder, file.name),
      companions: entry.companions,
      storyPaths,
    });
  }

  return {
    async list() {
      const found = layout();
      folder = found.folder;
      if (found.names.some(isOnlyRead)) landed = await landingTimes(root);
      const { notices = [], ...backlog } = scan(found.names, []);
      const keys = places.all.map(({ key }) => key);
      const others = passedOver(resolve(root, path), found, keys).map(shown);
      if (others.length > 0)
        notices.push(
          `Not read as stories: ${listed(others)}. Move a story into the backlog's own folder as a Markdown file, or give a feature its tasks.md.`,
        );
      if (!existsSync(folder) && existsSync(join(root, ".git/info/sparse-checkout")))
        notices.push(`${path} is not in this checkout. If it is sparse, run \`git sparse-checkout add ${path}\`.`);
      return { ...backlog, ...(notices.length > 0 && { notices }) };
    },

    async get(key) {
      const found = find(key);
      if (!found) return undefined;
      if (isOnlyRead(found.file.name)) landed ??= await landingTimes(root);
      const attachments = await attachedTo(found);
      return { ...linked(current(found.file, found.entry)), ...(attachments.length > 0 && { attachments }) };
    },

    async download(key, { id }, mostBytes) {
      const found = find(key);
      const attachment = found && (await attachedTo(found)).find((one) => one.id === id);
      return attachment && readAttachment(root, attachment, mostBytes);
    },

    async create(story) {
      if (!layout().isOneStoryAFile) return undefined;
      return createStoryFile(folder, await this.list({ all: true }), story);
    },

    async mark(key, { status }) {
      const found = find(key);
      if (!found) throw new Error(`${key} cannot be marked ${status}: its file in ${path} is gone or unreadable.`);
      const { file, entry } = found;
      if (!file.format.withStatus) return keepStatus(kept, entry, status);
      if (entry.story.status === status) return;
      if (liesWithTheDone(file.name)) {
        throw new UsageError(
          `${key} is done because of where it lies. Move ${shown(file.name)} back to the open stories.`,
        );
      }

      const target = realpathSync(join(folder, file.name));
      const id = relative(realpathSync(root), target);
      const edit = recorded.get(id);
      const own = entry.story.key;
      // Going back to an earlier status brings back its spelling, so a story that is put down leaves no diff.
      const earlier = versionsFor(own, file.text, edit).find((version) =>
        entriesIn(file, version).some(({ story }) => story.key === own && story.status === status),
      );
      const text = earlier ?? file.format.withStatus(file.text, status, own);

      const write = describeWrite(own, file.text, text);
      recorded.set(id, { name: file.name, writes: [...writesBehind(file.text, edit), write] });
      writeAtomically(target, file.encode(text));
    },
  };
}
