import { STORY_TRAILER } from "../../git/commits.ts";
import { AwakeTimer, waitUntil } from "../../process/timer.ts";
import type { PullRequest, PullRequestState } from "../../services/forge.ts";
import { CLOSED, type Held, held, waiting } from "../../story/outcomes.ts";
import { recordOf } from "../../story/store.ts";
import { cutMiddle, duration, listed } from "../../text.ts";
import type { Candidate, Hosting, LandingResult, Run } from "../run.ts";
import { HEAD_MOVED } from "./publish.ts";

const LOG_LIMIT = 30_000;
/** A forge may go on showing the old result for this many polls after it has been asked to run CI again. */
const STALE_POLLS = 3;
const MERGES_NAMED = 3;

type Open = Extract<PullRequestState, { kind: "open" }>;

/** The open pull request once CI is green on our commit and no person holds it, or else what became of it. */
export async function awaitCi(
  { forge, remote }: Hosting,
  { run, story, commit }: Candidate,
  pullRequest: PullRequest,
  conflicts = false,
): Promise<Open | LandingResult> {
  const { ci: expected, ciTimeout, poll } = run.config.forge;
  let [timedOut, staleUntil] = [false, 0];
  using _timer = new AwakeTimer(ciTimeout, () => (timedOut = true));
  for (let polls = 0; ; polls++) {
    const state = await forge.state(pullRequest);
    if (state.kind === "closed") return CLOSED;
    if (state.base !== undefined && state.base !== run.trunk.name) {
      if (state.kind === "merged")
        return { ...waiting(`its pull request was merged into ${state.base}, which is not the base`), settled: true };
      return heldBy(
        pullRequest,
        "review",
        `targets ${state.base}`,
        `Point it at \`${run.trunk.name}\` again, or merge it yourself.`,
      );
    }
    if (state.kind === "merged") return { kind: "merged", commit: (await run.base.freshTip()) && state.commit };

    const { head, ci } = state;
    if (head !== commit && (await remote.fetch(story.branch)) !== commit) return HEAD_MOVED;
    const byPeople = peoplesHold(run, pullRequest, state);
    if (byPeople || conflicts) return byPeople ?? state;
    if (head === commit && ci.kind === "red" && polls >= staleUntil) {
      const reason = `CI fails: ${ci.what}`;
      if (recordOf(run, story.key).repairs.futile !== reason)
        return { kind: "red", reason, output: cutMiddle(ci.log, LOG_LIMIT), ci: true };
      const reruns = run.journal.facts<true>("ci-rerun");
      const isFirst = !reruns.get(commit);
      reruns.set(commit, true);
      if (!isFirst || !(await forge.rerunCi?.(pullRequest, commit))) {
        const wayOut = "Run CI again, or push a fix. It is merged once CI is green.";
        return heldBy(
          pullRequest,
          "attention",
          `fails in CI (${ci.what}), and the merger found nothing to fix`,
          wayOut,
        );
      }
      staleUntil = polls + STALE_POLLS;
    }
    if (head === commit && (ci.kind === "green" || (ci.kind === "none" && expected === false))) return state;
    if (timedOut) {
      const cure = ci.kind === "none" ? ". If this repository has no CI, set `forge.ci: false`" : "";
      return heldBy(
        pullRequest,
        "attention",
        `has no CI result after ${duration(ciTimeout)}${cure}`,
        "It is merged once CI is green.",
      );
    }
    if (run.givesWay?.()) return { ...waiting("it waits for CI"), settled: true };
    if (polls === 0) {
      run.emit({ type: "phase", phase: "ci" });
      run.waitsForCi();
    }
    await waitUntil(Date.now() + Math.min(poll, ciTimeout), run.signal);
  }
}

function peoplesHold(run: Run, pullRequest: PullRequest, { draft, labels = [], people }: Open): Held | undefined {
  const label = labels.find((name) => name.toLowerCase() === run.config.forge.holdLabel.toLowerCase());
  if (draft)
    return heldBy(pullRequest, "review", "has been made a draft", "Mark it as ready, and the next run merges it.");
  if (label)
    return heldBy(pullRequest, "review", `has the label ${label}`, "Take the label off, and the next run merges it.");
  if (people.requests.length === 0) return undefined;
  const wayOut = "Once the rework is to your liking, approve it or dismiss your review.";
  return heldBy(
    pullRequest,
    "review",
    "has changes requested. The next run hands new requests to the implementer",
    wayOut,
  );
}

/** Nothing lands on a base whose own CI is red, but for a story that a person has named. */
export async function redBase({ forge }: Hosting, run: Run, key: string, tip: string): Promise<Held | undefined> {
  if (run.config.forge.ci === false || run.board.named.has(key)) return undefined;
  const ci = await forge.branchCi?.(run.trunk.name, tip);
  if (ci?.kind !== "red") return undefined;
  const trailers = await run.repo.git([
    "log",
    "--first-parent",
    "-20",
    `--format=%(trailers:key=${STORY_TRAILER},valueonly)`,
    tip,
  ]);
  const ours = trailers.split("\n").filter(Boolean).slice(0, MERGES_NAMED);
  const before = ours.length > 0 ? `. Our last merges before that, the latest first: ${listed(ours)}` : "";
  const wayOut = "It is merged once the base is green. If it is the fix, merge it yourself.";
  return held("attention", `CI fails on ${run.trunk.name} itself, at ${tip.slice(0, 8)} (${ci.what})${before}`, wayOut);
}

export function heldBy({ url }: PullRequest, kind: "review" | "attention", why: string, wayOut?: string): Held {
  return held(kind, `its pull request ${url} ${why}`, wayOut);
}
