import { ask } from "../../agents/ask.ts";
import { settingsFor } from "../../agents/roles.ts";
import { Paused } from "../../errors.ts";
import type { Store } from "../../journal/journal.ts";
import { viewOf } from "../../slots/view.ts";
import { type Assignment, ticketSections } from "../../story/assignment.ts";
import { type Blocked, waiting } from "../../story/outcomes.ts";
import { failsAsBefore, failureSignature, type Pause, pauses } from "../../story/pauses.ts";
import { listed, oneLine } from "../../text.ts";
import { putDown } from "../board.ts";
import { NOTHING_COMMITTED, nothingCommitted } from "../execute/implement.ts";
import { markIfWanted } from "../land/ticket.ts";
import type { Run } from "../run.ts";

const LONGEST = 3;

type HandBack = (run: Run, story: Assignment, why: Blocked) => Promise<void>;
type Failure = Parameters<HandBack>;

/**
 * The same failure on three stories in a row is likely not their fault. So a story whose failure may have an outside
 * cause is held until another one shows whether it has, and a broken machine cannot burn the backlog.
 */
export class RepeatedFailureGuard {
  readonly #held: Failure[] = [];
  readonly #pauses: Store<Pause>;
  #symptom: string | undefined;

  /** `planned` is the number of stories in the plan. */
  constructor(
    run: Run,
    readonly planned: number,
    readonly handBack: HandBack,
  ) {
    this.#pauses = pauses(run);
  }

  /** Such a story goes last, so that going on gets to the others. */
  hasPausedARun(key: string): boolean {
    return this.#pauses.get(key) !== undefined;
  }

  async add(run: Run, story: Assignment, why: Blocked): Promise<void> {
    const symptom = why.symptom && failureSignature(why.symptom, story);
    const earlier = symptom === this.#symptom ? [] : this.#held.splice(0);
    this.#symptom = symptom;
    (symptom ? this.#held : earlier).push([run, story, why]);
    if (this.#held.length < LONGEST) return this.#handBackAll(earlier);

    const held = [...this.#held];
    const isTheirOwn = held.every((failure) => this.#mayBeOwn(failure)) && (await agentAnswers(run, story, why));
    await (isTheirOwn ? this.end() : this.#pause(held, why));
  }

  /** A story got through, so those that are held failed by themselves. */
  async passed(key: string): Promise<void> {
    this.#pauses.delete(key);
    for (const [other, pause] of this.#pauses.entries()) this.#pauses.set(other, { ...pause, othersPassed: true });
    await this.end();
  }

  /** Hands back the stories that are held. */
  end(): Promise<void> {
    return this.#handBackAll(this.#held.splice(0));
  }

  async #handBackAll(failures: Failure[]): Promise<void> {
    for (const [run, story, why] of failures) {
      await this.handBack(run, story, why);
      this.#pauses.delete(story.key);
    }
  }

  /** The story is built already, or fails as it did before a pause while others pass or no other is left to protect. */
  #mayBeOwn([run, story, { reason, symptom }]: Failure): boolean {
    if (reason === NOTHING_COMMITTED) return true;
    const othersPassed = this.#pauses.get(story.key)?.othersPassed === true;
    return failsAsBefore(run, story, symptom) && (othersPassed || this.planned <= LONGEST);
  }

  async #pause(held: Failure[], { reason }: Blocked): Promise<never> {
    for (const [run, story, { symptom = "" }] of held) {
      run.forget();
      this.#pauses.set(story.key, { symptom: failureSignature(symptom, story) });
      await markIfWanted(run, story.key, { status: "todo" });
      putDown(run, story, waiting(`left open, because other stories failed in the same way: ${reason}`));
    }
    const keys = listed(held.map(([, { key }]) => key));
    throw new Paused(
      `${keys} failed in the same way, so the cause is likely not in the stories: ${oneLine(reason, 500)}`,
    );
  }
}

/**
 * Puts another question to the implementer's model. A usage limit may look like an answer, but it is the same answer
 * to every question.
 */
async function agentAnswers(run: Run, story: Assignment, { reason, symptom = "" }: Blocked): Promise<boolean> {
  const reply = await ask(run, "probe", {
    role: "blocker",
    model: settingsFor("implementer", run.config, run.repo.root).model,
    prompt: "probe",
    task: "Say in one sentence what the ticket asks for.",
    sections: [...ticketSections(story), { title: "What stopped it", text: reason }],
    place: await viewOf(await run.base.tip(), run.slots.settings),
    readOnly: true,
    tries: 1,
  });
  if (reply.kind !== "answered") return false;
  const echo = nothingCommitted({ answer: reply.value }).symptom ?? "";
  return failureSignature(echo, story) !== failureSignature(symptom, story);
}
