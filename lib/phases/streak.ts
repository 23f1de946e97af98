import { Paused } from "../errors.ts";
import { listed, oneLine } from "../text.ts";
import type { Assignment } from "./assignment.ts";
import { announce } from "./board.ts";
import type { Blocked } from "./outcomes.ts";
import type { Run } from "./run.ts";
import { markIfWanted } from "./ticket.ts";

const LONGEST = 3;

type HandBack = (run: Run, story: Assignment, why: Blocked) => Promise<void>;

/**
 * The same failure on three stories in a row is not their fault. So a story whose failure may have an outside cause
 * is held until another one shows whether it has, and a broken machine cannot burn the backlog.
 */
export class Streak {
  #held: Parameters<HandBack>[] = [];
  #symptom: string | undefined;

  constructor(readonly handBack: HandBack) {}

  async add(run: Run, story: Assignment, why: Blocked): Promise<void> {
    const symptom = why.symptom && likeness(why.symptom, story);
    const earlier = symptom === this.#symptom ? [] : this.#held.splice(0);
    this.#symptom = symptom;
    (symptom ? this.#held : earlier).push([run, story, why]);
    if (this.#held.length >= LONGEST) await this.#pause(why);
    for (const held of earlier) await this.handBack(...held);
  }

  /** A story got through, or none is left: those that are held failed by themselves. */
  async end(): Promise<void> {
    for (const held of this.#held.splice(0)) await this.handBack(...held);
  }

  async #pause({ reason }: Blocked): Promise<never> {
    const held = [...this.#held];
    for (const [run, story] of held) {
      run.forget();
      await markIfWanted(run, story.key, { status: "todo" });
      announce(run, story, "waiting", `left open, because other stories failed in the same way: ${reason}`);
    }
    const keys = listed(held.map(([, { key }]) => key));
    throw new Paused(
      `${keys} failed in the same way, so the cause is likely not in the stories: ${oneLine(reason, 500)}`,
    );
  }
}

/** A failure without what differs from one story to the next: names, numbers and ids. */
function likeness(symptom: string, { key, branch }: Assignment): string {
  return symptom
    .replaceAll(branch, "")
    .replaceAll(key, "")
    .replace(/\b(req|msg)_\w+|\b[\w-]*\d[\w-]*/g, "#");
}
