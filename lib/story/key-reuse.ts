import { tryGit } from "../git/git.ts";
import type { Job } from "../journal/job.ts";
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

/** Whether the key now stands for another story than the one that was worked on: neither title nor text is left. */
export function isAnotherStory(keeper: Keeper, { key, title, body, url }: Text): boolean {
  const { ticket } = recordOf(keeper, key);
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
  const { ticket, branch = branchFor(job.config, story), pullRequest, pushed, state } = recordOf(job, key);
  const stranger = ticket === undefined ? await tipOfAnotherStory(job, story, branch) : undefined;
  if (!stranger && !isAnotherStory(job, story)) return undefined;
  const tip = stranger ?? (await job.repo.tipOf(branch)) ?? (state.kind === "merged" ? undefined : pushed);
  const suffix = tip ? `-${digest([title, tip]).slice(0, 4)}` : "";
  apply(job, key, { type: "replaced", ticket: ticketOf(story), branch: branchFor(job.config, story) + suffix });
  if (!tip) return undefined;
  const where = `${branch}${pullRequest ? ` and in ${pullRequest.url}` : ""}`;
  const work = ticket ? `work on "${oneLine(ticket.title)}"` : "earlier work";
  return `${key} is another story now, and starts from the base. The ${work} stays on ${where}.`;
}

/** For a branch that the journal does not know, as in a new clone. Its own copy of the backlog says what it was for. */
async function tipOfAnotherStory({ repo, config }: Project, story: Text, branch: string): Promise<string | undefined> {
  if (config.tracker.kind !== "files") return undefined;
  const tip = (await repo.tipOf(branch)) ?? (await repo.find(`refs/remotes/${config.forge.remote}/${branch}`));
  if (tip === undefined) return undefined;
  // Every line of the backlog, after the name of its file.
  const { stdout } = await tryGit(repo.root, ["grep", "-z", "-I", "-e", ".", tip, "--", config.tracker.path]);
  const namesKey = new RegExp(`(?<![\\p{L}\\p{N}])${RegExp.escape(story.key)}(?![\\p{L}\\p{N}])`, "iu");
  const files = Map.groupBy(stdout.split("\n"), (line) => line.slice(0, line.indexOf("\0")));
  const texts = [...files.values()].map((lines) => lines.join("\n")).filter((text) => namesKey.test(text));
  const isSame = (text: string): boolean => isAlike(text, story.title) || isAlike(text, story.body);
  return texts.length > 0 && !texts.some(isSame) ? tip : undefined;
}

function isAlike(a: string, b: string): boolean {
  const [ours, theirs] = [wordsOf(a), wordsOf(b)];
  const fewest = Math.min(ours.size, theirs.size);
  return fewest > 0 && ours.intersection(theirs).size >= ALIKE * fewest;
}

function wordsOf(text: string): Set<string> {
  return new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));
}
