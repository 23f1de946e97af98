import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { tryGit } from "../git/git.ts";
import type { Job } from "../journal/job.ts";
import { isInside } from "../process/files.ts";
import type { Story } from "../services/tracker.ts";
import { digest, oneLine } from "../text.ts";
import { branchFor } from "./assignment.ts";
import type { Ticket } from "./states.ts";
import { apply, type Keeper, recordOf } from "./store.ts";

/** A text has been edited, not replaced, if this share of the shorter version's words is in the longer. */
const ALIKE = 0.8;
export const BODY_KEPT = 4000;

type Project = Pick<Job, "journal" | "repo" | "config">;
type Text = Pick<Story, "key" | "title" | "body" | "url">;

/** What a record keeps of a ticket. */
export function ticketOf({ title, body, url }: Text): Ticket {
  return { title, url, body: body.slice(0, BODY_KEPT) };
}

/** Whether the key now stands for another story than the one that was worked on. */
export function isAnotherStory(keeper: Keeper, story: Text): boolean {
  return isReplaced(recordOf(keeper, story.key).ticket, story);
}

/** Neither title nor text is left. */
function isReplaced(ticket: Ticket | undefined, { title, body, url }: Text): boolean {
  // A service never gives a ticket's address to another.
  if (ticket === undefined || (url !== undefined && url === ticket.url)) return false;
  // Format 1 kept no text, and a new title alone may be an edit.
  if (ticket.body === undefined) return false;
  return ticket.title !== title && !isAlike(ticket.title, title) && !isAlike(ticket.body, body.slice(0, BODY_KEPT));
}

/**
 * If the key stands for another story now, gives that one a record of its own. The old branch and pull request are
 * left as they are. Returns the words that tell the user so.
 */
export async function takeKey(job: Project, story: Text): Promise<string | undefined> {
  const { key, title } = story;
  const { ticket: known, branch = branchFor(job.config, story), pullRequest, pushed, state } = recordOf(job, key);
  const { repo, config } = job;
  const onRemote = known ? undefined : await repo.find(`refs/remotes/${config.forge.remote}/${branch}`);
  const tip = (await repo.tipOf(branch)) ?? onRemote ?? (state.kind === "merged" ? undefined : pushed);
  const ticket = known ?? (tip === undefined ? undefined : await ticketAt(job, tip, key));
  if (!isReplaced(ticket, story)) return undefined;
  const suffix = tip ? `-${digest([title, tip]).slice(0, 4)}` : "";
  apply(job, key, { type: "replaced", ticket: ticketOf(story), branch: branchFor(job.config, story) + suffix });
  if (!tip) return undefined;
  const where = `${branch}${pullRequest ? ` and in ${pullRequest.url}` : ""}`;
  return `${key} is another story now, and starts from the base. The work on "${oneLine(ticket?.title ?? "")}" stays on ${where}.`;
}

/** For a branch that the journal does not know, as in a new clone. Its own copy of the backlog says what it was for. */
async function ticketAt(
  { repo, config: { tracker } }: Project,
  commit: string,
  key: string,
): Promise<Ticket | undefined> {
  if (tracker.kind !== "files" || !isInside(repo.root, resolve(repo.root, tracker.path))) return undefined;
  const [root, path] = [
    mkdtempSync(join(tmpdir(), "adscaile-")),
    relative(repo.root, resolve(repo.root, tracker.path)) || ".",
  ];
  try {
    const env = { GIT_DIR: repo.gitDir, GIT_WORK_TREE: root, GIT_INDEX_FILE: join(root, ".index") };
    if (!(await tryGit(root, ["restore", `--source=${commit}`, "--", path], { env })).ok) return undefined;
    const { filesTracker } = await import("../services/files/tracker.ts");
    const story = await filesTracker({ ...tracker, root, path })
      .get(key)
      .catch(() => undefined);
    return story && ticketOf(story);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

function isAlike(a: string, b: string): boolean {
  const [ours, theirs] = [wordsOf(a), wordsOf(b)];
  const fewest = Math.min(ours.size, theirs.size);
  return fewest > 0 && ours.intersection(theirs).size >= ALIKE * fewest;
}

function wordsOf(text: string): Set<string> {
  return new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));
}
