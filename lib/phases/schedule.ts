import { Refused } from "../errors.ts";
import { listed, safeName } from "../text.ts";
import { type Assignment, assignmentOf, ticketDigest } from "./assignment.ts";
import { announce } from "./board.ts";
import { dispatch } from "./dispatch.ts";
import { asBlocked, type Blocked, type Execution } from "./outcomes.ts";
import type { Planned } from "./plan.ts";
import { present } from "./present.ts";
import { catchUpWithPeople } from "./pull-requests.ts";
import { overLimit } from "./ready.ts";
import { updateRecord } from "./records.ts";
import { about, type Run } from "./run.ts";
import { Streak } from "./streak.ts";
import { markIfWanted, wantedTicket } from "./ticket.ts";
import { approvalOf, recordApproval } from "./verdicts.ts";

export interface Scheduling {
  parallel?: number;
  maxStories?: number;
  /** Before the review, as `openDraft`. */
  whenImplemented?: (run: Run, story: Assignment) => Promise<void>;
  /** Usually `merge`. Without it, reviewed branches wait. */
  whenReviewed?: (run: Run, story: Assignment) => Promise<void>;
  whenBlocked: (run: Run, story: Assignment, why: Blocked) => Promise<void>;
}

/** Takes each story of a plan through the workflow's `execute`, and on to `whenReviewed` or `whenBlocked`. */
export async function schedule(run: Run, stories: Planned[], options: Scheduling): Promise<void> {
  const { parallel = 1, maxStories = Infinity, whenImplemented, whenReviewed, whenBlocked } = options;
  const { board } = run;
  const streak = new Streak(whenBlocked);
  const started = new Set(board.started);
  run.slots.resize(parallel);

  async function workOn(own: Run, planned: Planned): Promise<void> {
    if (started.size >= maxStories && !started.has(planned.key)) {
      return announce(run, planned, "waiting", overLimit(maxStories));
    }
    run.budget.check();
    started.add(planned.key);
    const story = await begin(own, planned);
    if (story === undefined) return void started.delete(planned.key);

    const onImplemented = whenImplemented && (() => whenImplemented(own, story));
    const result = await own.step("execute", () => execute({ ...own, onImplemented }, story));
    if (result.kind === "blocked") return streak.add(own, story, result);
    if (result.kind === "waiting") {
      own.forget();
      await markIfWanted(own, story.key, { status: "todo" });
      return announce(run, story, "waiting", result.reason, { settled: true });
    }
    recordApproval(run, story, result);
    updateRecord(run, story.key, { approved: result.commit, handBack: undefined });
    const presented = await present(own, story);
    if (presented.kind === "blocked") return streak.add(own, story, presented);
    await streak.end();
    if (presented.kind === "reviewed") await whenReviewed?.(own, story);
  }

  await run.step("schedule", async () => {
    const left = await dispatch(stories, parallel, async (planned, stepAside) => {
      const own = { ...about(run, planned.key).scope(safeName(planned.key)), stepAside };
      if (!board.isSettled(planned.key)) await workOn(own, planned).catch(leaveOut(own, planned));
      return board.outcomeOf(planned.key) === "merged";
    });
    await streak.end();
    for (const story of left.filter(({ key }) => !board.isSettled(key))) {
      const open = story.after.filter((key) => board.outcomeOf(key) !== "merged");
      announce(run, story, "waiting", `it waits for ${listed(open)}`);
    }
  });
}

/** A ticket that the tracker will not let us read or write is one story's trouble. */
function leaveOut(run: Run, story: Planned): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof Refused)) throw error;
    run.emit({ type: "unreadable", message: `${story.key}: ${error.message}` });
    announce(run, story, "waiting", error.message, { settled: true });
  };
}

/** Reads the ticket again and takes it, if it is still to be done. */
async function begin(run: Run, planned: Planned): Promise<Assignment | undefined> {
  const { key, named } = planned;
  const ticket = await wantedTicket(run, key, { named, reopening: named && !run.board.started.has(key) });
  if (ticket.kind === "waiting") return void announce(run, planned, "waiting", ticket.reason);
  if (run.hosting) {
    await run.hosting.remote.fetch(run.base.name);
    if ((await catchUpWithPeople(run, run.hosting, ticket.story)) === "merged") return undefined;
  }
  const story = assignmentOf(run, ticket.story);

  // What a resume would replay was done for another ticket text, or on a branch that is gone.
  const digest = ticketDigest(story);
  const sameTicket = (await run.step("ticket", () => digest)) === digest;
  if (!sameTicket || (await run.repo.tipOf(story.branch)) === undefined) run.forget();
  await run.step("ticket", () => digest);

  updateRecord(run, key, { branch: story.branch, named, startedAt: Date.now() });
  if (ticket.story.status !== "in-progress") await run.tracker.mark(key, { status: "in-progress" });
  run.emit({ type: "story-started", key, title: planned.title, branch: story.branch });
  return story;
}

async function execute(run: Run, story: Assignment): Promise<Execution> {
  const tip = await run.repo.tipOf(story.branch);
  const approved = tip === undefined || story.handBack ? undefined : approvalOf(run, story, tip);
  return approved ?? run.execute(run, story).catch(asBlocked);
}
