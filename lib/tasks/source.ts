import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseDocument } from "yaml";
import { CONFIG_FILE } from "../config/load.ts";
import { UsageError } from "../errors.ts";
import { type Journal, type Store, stateFolder } from "../journal/journal.ts";
import { PullRequestLanding } from "../phases/land/pull-request-landing.ts";
import { namedStory } from "../phases/plan/ready.ts";
import type { Run } from "../phases/run.ts";
import { isFile, isInside } from "../process/files.ts";
import { readText } from "../services/files/saved.ts";
import type { Story } from "../services/tracker.ts";
import { type Assignment, assignmentOf } from "../story/assignment.ts";
import { withBriefing } from "../story/briefing.ts";
import { withContext } from "../story/context.ts";
import { ownTickets } from "../story/own-tickets.ts";
import { recordOf } from "../story/store.ts";
import { digest, listed, oneLine, safeName, shellWord, slug, startOf } from "../text.ts";

const KEY_LENGTH = 30;
const LONGEST = 1_000_000;
const BYTES_A_CHARACTER = 4;
const TOO_LONG = "The task is longer than a million characters. Link to the bulk.";

/** The values of `TASK_FLAGS`. */
export interface TaskSource {
  task?: string;
  input?: string;
  file?: string;
  taskStdin?: boolean;
  story?: string;
  name?: string;
  goal?: string;
  pr?: unknown;
  merge?: unknown;
}

/** What `--pr` and `--merge` stand for. A script's own flags of those names have other values, and land nothing. */
const LANDS = { pr: "as-pull-request", merge: "on-base" } as const;

export interface Task extends Assignment {
  /** Where its documents are kept. */
  folder: string;
  /** It is a person's words, and no ticket's. */
  isOwn?: boolean;
  /** The file that its words are from. */
  file?: string;
  phaseFile?: string;
  lands?: (typeof LANDS)[keyof typeof LANDS];
}

export interface Naming {
  /** The same words give the same key in every run, and so the same branch and documents. */
  stable?: boolean;
  /** The folder under `.adscaile` that holds a folder for each task. */
  under?: string;
  /** With no task given, it is the latest one of that folder. */
  orLatest?: boolean;
  /** The task is about the checkout, so uncommitted edits are not left out. */
  seesCheckout?: boolean;
}

/** One task as a story: a ticket's text, or a person's words. A ticket's status is touched only when the task lands. */
export async function taskOf(run: Run, source: TaskSource, naming: Naming = {}): Promise<Task> {
  const lands = landingOf(run, source);
  const { under = "artifacts", orLatest, seesCheckout } = naming;
  const task: Task = await run.step("task", async () => {
    const latest = run.journal.facts<Pick<TaskSource, "name" | "story">>("latest-task");
    const isBare = givenIn(source).length === 0 && source.name === undefined;
    const story = await storyOf(run, (orLatest && isBare && latest.get(under)) || source, naming);
    latest.set(under, story.isOwn ? { name: story.key } : { story: story.key });
    if (!seesCheckout && !run.dry) await warnOfUncommitted(run, story.file);
    return { ...story, folder: join(stateFolder(run.repo.root), under, folderName(story.key)) };
  });
  // People may have answered since the step was stored.
  const { thread, handBack } = assignmentOf(run, task);
  return withBriefing(run, { ...task, isOwn: task.isOwn ?? source.story === undefined, thread, handBack, lands });
}

function landingOf({ landing, dry }: Run, { pr, merge }: TaskSource): Task["lands"] {
  if (pr === LANDS.pr && merge === LANDS.merge) throw new UsageError("Give --pr or --merge, not both.");
  if (pr !== LANDS.pr) return merge === LANDS.merge ? merge : undefined;
  if (dry || landing instanceof PullRequestLanding) return pr;
  throw new UsageError("--pr needs a forge. Set `forge` in adscaile.yaml, or give --merge to land it here.");
}

async function warnOfUncommitted(run: Run, taskFile: string | undefined): Promise<void> {
  const { repo, config, base } = run;
  const status = await repo.git(["--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames"]);
  const paths = status
    .split("\0")
    .flatMap((line) => line.match(/^(?:\? |1 (?:\S+ ){7}|u (?:\S+ ){9})(.+)/s)?.[1] ?? []);
  const read = [CONFIG_FILE, taskFile ?? [], config.tracker.kind === "files" ? config.tracker.path : []].flat();
  const left = paths.filter((path) => !read.some((one) => isInside(resolve(repo.root, one), join(repo.root, path))));
  if (left.length === 0) return;
  const message = `The task starts from ${base.name}, without your uncommitted changes to ${oneLine(listed(left, 5), 400)}. If it needs them, commit them and start again.`;
  run.emit({ type: "warning", message });
}

async function warnIfNotReady(run: Run, { key, status, blockedBy }: Story): Promise<void> {
  const warn = (message: string): void => run.emit({ type: "warning", message });
  if (status === "done") warn(`${key} is done in the tracker. This task works on it all the same.`);
  for (const blocker of blockedBy) {
    if ((await run.tracker.get(blocker))?.status === "done") continue;
    warn(`${key} is blocked by ${blocker}, which is still open. The task starts without it, and lands only after it.`);
  }
}

/** The words of each task that was not a story, by its key. */
export function namedTasks(journal: Journal): Store<string> {
  return journal.facts("task");
}

/** The flags with which a later run takes up this task. */
export function sameTask({ key, isOwn, lands }: Task, { story, name }: TaskSource = {}): string {
  const landing = lands ? ` --${lands === LANDS.pr ? "pr" : "merge"}` : "";
  return `${name !== undefined || (isOwn ?? story === undefined) ? "--name" : "--story"} ${shellWord(key)}${landing}`;
}

function givenIn({ task, input, goal, file, story, taskStdin }: TaskSource): unknown[] {
  return [task, input, goal, file, story, taskStdin || undefined].filter((given) => given !== undefined);
}

async function storyOf(run: Run, source: TaskSource, { stable }: Naming): Promise<Omit<Task, "folder">> {
  const { story, name } = source;
  if (givenIn(source).length > 1) {
    throw new UsageError("Give the task in one way: as an argument, --input, --file, --task-stdin or --story.");
  }
  if (story !== undefined && name !== undefined) throw new UsageError("A story is named by its key. Leave out --name.");
  if (story !== undefined) {
    const ticket = await namedStory(run, story);
    const isOwn = ownTickets(run).get(ticket.key) !== undefined;
    await warnIfNotReady(run, ticket);
    return { ...(await withContext(run, ticket, assignmentOf(run, ticket))), isOwn };
  }

  const named = namedTasks(run.journal);
  const { words, file } = await wordsOf(source);
  const body = (words ?? named.get(name ?? "") ?? "").replace(/\r\n?/g, "\n").trim();
  if (body === "" && words === undefined && name !== undefined) {
    throw new UsageError(`No earlier task is named "${oneLine(name)}". Check the name, or say what to do as well.`);
  }
  if (body === "") {
    throw new UsageError("Say what to do: give the task in quotes, as a file, with --task-stdin or with --story KEY.");
  }
  if (body.length > LONGEST) throw new UsageError(TOO_LONG);
  const title = titleOf(run.journal.mask(body));
  const key =
    name ?? keyOf(title, stable ? digest(body).slice(0, 6) : run.id.slice(-4), (old) => named.get(old) === body);
  // A tracker that cannot be asked is no reason to refuse a name.
  const isTicket =
    name !== undefined && !ownTickets(run).get(key) && !!(await run.tracker.get(key).catch(() => undefined));
  if (isTicket) {
    const message = `${oneLine(key)} is a story's key, so this task is work on that story, and landing it closes the ticket.`;
    if (source.pr ?? source.merge)
      throw new UsageError(`${message} Give --story ${shellWord(key)}, or choose another --name.`);
    run.emit({ type: "warning", message });
  }
  named.set(key, body);
  const assignment = assignmentOf(run, { key, title, body, subtasks: [] });
  const branch = recordOf(run, key).branch
    ? assignment.branch
    : assignment.branch.replace(safeName(key), () => folderName(key));
  return { ...assignment, branch, isOwn: !isTicket, file: file ?? ownTickets(run).get(key)?.phaseFile };
}

/** A title in another script keeps its letters, unless an earlier run has given the same words a key without them. */
function keyOf(title: string, suffix: string, isKnown: (key: string) => boolean): string {
  const latin = `${slug(title, KEY_LENGTH) || "task"}-${suffix}`;
  if (isKnown(latin) || !/(?!\p{Script=Latin})\p{L}/u.test(title)) return latin;
  const words =
    title
      .normalize("NFC")
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return `${startOf(words.join("-"), KEY_LENGTH).replace(/-$/, "")}-${suffix}`;
}

/** Git and file systems take the keys that `keyOf` makes as they are. */
function folderName(key: string): string {
  return /^[\p{L}\p{N}][\p{L}\p{M}\p{N}-]{0,30}-[0-9a-f]{4,6}$/u.test(key) ? key : safeName(key);
}

async function wordsOf({
  task,
  goal,
  input = task ?? goal,
  file,
  taskStdin,
}: TaskSource): Promise<{ words?: string; file?: string }> {
  if (taskStdin) return { words: await standardInput() };
  // One word that ends like a document is a path, and a mistyped one must not become the task.
  const isPath = input !== undefined && input.length < 1000 && (/^\S+\.(md|txt)$/i.test(input) || isFile(input));
  const path = file ?? (isPath ? input : undefined);
  if (path === undefined) return { words: input };
  const words = readText(path);
  if (words === undefined) throw new UsageError(`There is no file ${oneLine(resolve(path), 1000)}. Check the path.`);
  return { words, file: isFile(path) ? realpathSync(path) : undefined };
}

async function standardInput(): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of Bun.stdin.stream()) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > BYTES_A_CHARACTER * LONGEST) throw new UsageError(TOO_LONG);
  }
  return readText("standard input", Buffer.concat(chunks));
}

/** The front matter's title, or else the first line below it. */
function titleOf(body: string): string {
  const [block = "", fields = ""] = body.match(/^--- *\n(.{0,10000}?)\n---(?:\s+|$)/s) ?? [];
  const declared = parseDocument(fields, { schema: "failsafe" }).get("title");
  const [first = ""] = (body.slice(block.length) || fields).split("\n", 1);
  return oneLine((typeof declared === "string" && declared) || first.replace(/^#+ +/, ""), 72);
}
