import { NO_REASON } from "../agents/tags.ts";
import { asRunWideError, messageOf } from "../errors.ts";
import type { Account, Summary } from "../journal/account.ts";
import type { CriterionVerdict, Finding } from "../journal/events.ts";
import type { Evidence } from "../journal/evidence.ts";
import { shellWord } from "../text.ts";
import type { Hold } from "./states.ts";

export interface Blocked {
  kind: "blocked";
  reason: string;
  /** Output or findings, for the note. */
  detail?: string;
  /** Set where the cause may lie outside the story. Several alike in a row pause the run. */
  symptom?: string;
  /** The reason is an agent's own account of what it needs, so it serves as the note. */
  isExplained?: boolean;
}

export interface Waiting {
  kind: "waiting";
  reason: string;
  /** This run is not to try it again. */
  settled?: boolean;
}

/** Approved work that cannot land until a person acts. */
export interface Held {
  kind: "needs-person";
  hold: Hold;
}

/** The branch's head has passed the checks. */
export interface Checked {
  kind: "checked";
  commit: string;
  /** The last thing that the agent said. */
  answer: string;
  /** A line for each red check or refused commit on the way. */
  setbacks?: string[];
}

export interface Approved {
  kind: "approved";
  commit: string;
  /** The commit of the base that the reviewer's diff began at. Older approvals lack it. */
  base?: string;
  /** How many messages of the story's thread the reviewer was given. */
  seen?: number;
  /** What the reviewer leaves to a person, although the work is sound. */
  hold?: string;
  /** Git made it, as the revert of a merge, so no reviewer was asked. */
  isRevert?: boolean;
  /** What the implementer said of its work, oldest first. */
  accounts?: Account[];
  /** Missing where the reviewer was not asked for verdicts. */
  criteria?: CriterionVerdict[];
  /** Those that were too slight to send the work back. */
  findings: Finding[];
  /** Missing where a workflow approves without `review`. */
  evidence?: Evidence;
}

export type { Account, Summary };

export type Execution = Approved | Blocked | Waiting;

export function blocked(reason: string, more: Pick<Blocked, "detail" | "symptom"> = {}): Blocked {
  return { kind: "blocked", reason, ...more };
}

export const CLOSED: Blocked = blocked("its pull request was closed without a merge");

/** An agent's `blocked` tag. A single word explains nothing. */
export function gaveUp(said: string, lead = ""): Blocked {
  return { ...blocked(lead + said), isExplained: /\S\s+\S/.test(said) && said !== NO_REASON };
}

export function isBlocked(result: unknown): result is Blocked {
  return typeof result === "object" && result !== null && "kind" in result && result.kind === "blocked";
}

export function held(kind: "review" | "attention", reason: string, wayOut?: string): Held {
  return { kind: "needs-person", hold: { kind, reason, wayOut } };
}

export function waiting(reason: string): Waiting {
  return { kind: "waiting", reason };
}

/** One story's trouble is its own: an error becomes a hand-back, unless it is everyone's. */
export function asBlocked(error: unknown): Blocked {
  const trouble = asRunWideError(error);
  if (trouble) throw trouble;
  return blocked(messageOf(error), { symptom: messageOf(error) });
}

const LOOK = "Look at it, then run";

/** What ends the reason of a hold that `approve` lifts. */
export function howToApprove(key: string): string {
  return `${LOOK} \`adscaile approve ${shellWord(key)}\``;
}

/** For a place that offers its own way to approve. */
export function withoutHowToApprove(reason: string): string {
  return reason.replace(new RegExp(`\\.? ${LOOK} .*`), "");
}
