import { join } from "node:path";
import { ask } from "../../agents/ask.ts";
import { asRunWideError } from "../../errors.ts";
import { changesOf } from "../../git/changes.ts";
import { Dispatched } from "../../journal/directives.ts";
import { stateFolder } from "../../journal/journal.ts";
import { writeAtomically } from "../../process/files.ts";
import type { Story } from "../../services/tracker.ts";
import { viewOf } from "../../slots/view.ts";
import { type Assignment, ticketSections } from "../../story/assignment.ts";
import { rememberHandBack } from "../../story/lessons.ts";
import { asBlocked, type Blocked, CLOSED } from "../../story/outcomes.ts";
import { apply, recordOf } from "../../story/store.ts";
import { type Message, RUNNER } from "../../story/thread.ts";
import { cutMiddle, fenced, oneLine, safeName, shellWord } from "../../text.ts";
import { putDown } from "../board.ts";
import type { Run } from "../run.ts";
import { finishClosing, reportOf } from "./close.ts";
import { listen } from "./listen.ts";
import { forPeople } from "./speak.ts";
import { onItsBase } from "./stacking.ts";
import { claimedElsewhere, openTicket } from "./ticket.ts";

/** Hands a story back to a person with a note. Its branch stays, and no run takes it until it is reopened. */
export async function handBack(run: Run, story: Assignment, why: Blocked): Promise<void> {
  const { key, title } = story;
  run.emit({ type: "phase", phase: "block" });
  const isClosed = why.reason === CLOSED.reason;
  const prose = why.isExplained || isClosed ? "" : await askBlocker(onItsBase(run, key), story, why);
  const ticket = (await claimedElsewhere(run, key)) ?? (await openTicket(run, key));
  if (ticket.kind === "waiting") return putDown(run, story, { ...ticket, settled: true });
  // What people wrote as they closed it is their reason. Heard later, it would pass for an answer and reopen the story.
  if (isClosed) await listen(run, ticket.story);

  await rememberHandBack(onItsBase(run, key), story, why);
  const isPushed = !isClosed && (await leaveAsDraft(run, story, why));
  const text = run.journal.mask(noteOf(story, why, prose, ticket.story, isPushed));
  const note = join(stateFolder(run.repo.root), "notes", `${safeName(key)}.md`);
  writeAtomically(note, `# ${oneLine(key)}: ${oneLine(title)}\n\n${text}\n`);
  const question: Message = { kind: "question", author: RUNNER, at: Date.now(), text };
  const report = reportOf(run, key, "blocked", ticket.story.url ? forPeople(run, text) : text);
  apply(run, key, { type: "handed-back", reason: oneLine(why.reason, 1000), note, question, report });
  await finishClosing(run, key, story);
  // If a person reopens it before a resume, its attempts start anew.
  run.forget();
}

/** Pushes what there is, so that the person can go on from any machine. A refusal does not stop the hand-back. */
async function leaveAsDraft(run: Run, story: Assignment, { reason }: Blocked): Promise<boolean> {
  const [tip, base] = [await run.repo.tipOf(story.branch), await onItsBase(run, story.key).base.tip()];
  if (!tip || (await changesOf(run.repo, base, tip).catch(() => [])).length === 0) return false;
  const draft = `Handed back. The ticket has the note.\n${fenced(oneLine(reason, 500), "text")}`;
  const result = await run.landing.publish(run, story, draft).catch(asBlocked);
  if (result.kind === "published") return result.pullRequest !== undefined;
  const why = result.kind === "needs-person" ? result.hold.reason : result.reason;
  const what = recordOf(run, story.key).pullRequest ? "Its newest work is not pushed" : "There is no draft";
  run.emit({ type: "warning", message: `${what}: ${why}.` });
  return false;
}

/** Whoever reads a hosted ticket has no branch but those on the remote. */
function noteOf(
  { key, branch }: Assignment,
  why: Blocked,
  prose: string | undefined,
  ticket: Story,
  isPushed: boolean,
): string {
  const where =
    isPushed || ticket.url === undefined
      ? `What was tried is on the branch \`${branch}\`.`
      : why.reason === CLOSED.reason
        ? "What was tried is in that pull request."
        : "Nothing of it has been pushed.";
  return [
    `Blocked: ${cutMiddle(why.reason, 4000)}`,
    prose ?? "An agent worked on the story and could not get past this. A person needs to clear it up.",
    why.detail && fenced(cutMiddle(why.detail, 4000), "text"),
    ticket.conversation && "Answer in a comment here, and the next run takes the story up again.",
    `${where} To go on: \`adscaile retry ${shellWord(key)} --answer "…"\``,
  ]
    .filter(Boolean)
    .join("\n\n");
}

async function askBlocker(run: Run, story: Assignment, { reason, detail = "" }: Blocked): Promise<string | undefined> {
  try {
    const reply = await ask(run, "blocker", {
      role: "blocker",
      prompt: "block",
      task: "This story is being handed back. Write the note for the person who picks it up.",
      sections: [...ticketSections(story), { title: "What stopped it", text: `${reason}\n\n${detail}` }],
      place: await viewOf(await run.base.tip(), run.slots.settings),
      branch: story.branch,
      readOnly: true,
      tries: 1,
    });
    return reply.kind === "answered" && reply.value !== "" ? cutMiddle(reply.value, 8000) : undefined;
  } catch (error) {
    // A spent budget or a dead key need not keep a story from being handed back.
    if (run.signal.aborted || error instanceof Dispatched || !asRunWideError(error)) throw error;
  }
}
