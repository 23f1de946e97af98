import { ask } from "../../agents/ask.ts";
import type { Section } from "../../agents/message.ts";
import { settingsFor } from "../../agents/roles.ts";
import { tierAbove } from "../../agents/tiers.ts";
import { commitMessage } from "../../story/assignment.ts";
import { type Blocked, blocked, type Checked, gaveUp } from "../../story/outcomes.ts";
import { failsAsBefore } from "../../story/pauses.ts";
import { oneLine } from "../../text.ts";
import { check } from "../verify/check.ts";
import { type Brief, requestIn, type Work } from "../work.ts";
import { collect } from "./collect.ts";
import { noteStart } from "./rewritten-branch.ts";

const ATTEMPTS = 3;
const OUTPUT_REMEMBERED = 300;

export interface ChangeBrief extends Brief {
  /** What the commit is about, if not the story's title. */
  subject?: string;
  /** Whether the checks must pass afterwards. With `fails` they must not, as for the reproduction of a bug. */
  check?: boolean | "fails";
  /** Files that must be free of conflict markers afterwards, even of those that the base has. */
  conflicts?: string[];
  attempts?: number;
  /** What the header says about the form of the answer. */
  form?: string;
}

/** What an attempt left to be put right, and what a hand-back says if it was the last. */
interface Setback extends Blocked {
  feedback: Section;
  final?: boolean;
  /** For the memory. A call that was cut off says nothing about the repository, and has none. */
  lesson?: string;
}

/** Has an agent change the branch, and feeds back what went wrong: a failed call, a refused commit, a red check. */
export async function change(work: Work, brief: ChangeBrief): Promise<Checked | Blocked> {
  const { attempts = ATTEMPTS } = brief;
  let feedback: Section[] = [];
  const setbacks: string[] = [];
  for (let number = 1; ; number++) {
    const escalates = work.config.escalate && brief.role === "implementer" && number > 1 && number === attempts;
    const model = escalates ? tierAbove(settingsFor(brief.role, work.config, work.repo.root)) : brief.model;
    const result = await attempt(work.scope(`attempt-${number}`), { ...brief, model }, feedback);
    if (!("feedback" in result))
      return result.kind === "checked" && setbacks.length > 0 ? { ...result, setbacks } : result;
    const { reason, detail, symptom, final } = result;
    if (final) return blocked(reason, { detail });
    if (number >= attempts) return blocked(`after ${number} attempts, ${reason}`, { detail, symptom });
    // Its attempts at this very failure were spent before the run paused.
    if (result.lesson && failsAsBefore(work, work.story, symptom)) {
      return blocked(`as before the pause, ${reason}`, { detail, symptom });
    }
    feedback = [result.feedback];
    if (result.lesson) setbacks.push(result.lesson);
  }
}

async function attempt(work: Work, brief: ChangeBrief, feedback: Section[]): Promise<Checked | Blocked | Setback> {
  const { role, subject = work.story.title, conflicts = [] } = brief;
  const message = commitMessage(work, work.story.key, subject);
  const sections = [...(brief.sections ?? []), { title: "Commit message", text: message }, ...feedback];
  const task = feedback.length > 0 ? `${brief.task} An earlier attempt fell short: see the last section.` : brief.task;

  work.emit({ type: "phase", phase: role === "merger" ? "merge" : "implement" });
  const before = await work.step("before", () => noteStart(work));
  const reply = await ask(work, role, { ...requestIn(work, { ...brief, task, sections }), tries: 1, form: brief.form });
  if (reply.kind === "gave-up") return gaveUp(reply.reason);
  if (reply.kind !== "answered") {
    const title = "Your last call was cut off. What it did is still there: look first, then go on";
    return { ...setback(reply.reason, title, reply.reason), final: reply.final };
  }

  const collected = await work.step("collect", () =>
    collect(work, message, conflicts, { before, skipsHooks: brief.check === "fails" }),
  );
  if (collected.kind === "blocked") return collected;
  if (collected.kind === "refused") {
    const refusal = setback(collected.reason, "Your work could not be committed. Fix this", collected.output);
    return { ...refusal, lesson: lessonOf(work, collected) };
  }
  const done: Checked = { kind: "checked", commit: collected.commit, answer: reply.value };
  if (brief.check === "fails") return (await unreproduced(work, collected.ahead)) ?? done;
  // A branch with nothing on it is the base, and is not this agent's to turn green.
  if (brief.check === false || !collected.ahead) return done;

  const result = await work.step("check", async () => check(work, work.slot, await work.head()));
  if (result.kind === "green") return done;
  const red = setback(
    result.reason,
    "The runner's checks fail. Make them pass",
    `${result.reason}\n\n${result.output}`,
  );
  return { ...red, lesson: lessonOf(work, result) };
}

async function unreproduced(work: Work, isAhead: boolean): Promise<Setback | undefined> {
  const result = isAhead ? await work.step("check", async () => check(work, work.slot, await work.head())) : undefined;
  if (result?.kind === "red") return undefined;
  const reason = `the bug is not reproduced: ${isAhead ? "the checks pass with the new test" : "no test was added"}`;
  return setback(reason, "Add a test that the project's checks run, and that fails for this bug. Fix nothing", reason);
}

function setback(reason: string, title: string, text: string): Setback {
  return { ...blocked(reason, { detail: text, symptom: text }), feedback: { title, text } };
}

function lessonOf({ journal }: Work, { reason, output }: { reason: string; output: string }): string {
  const end = journal.mask(output).trim().slice(-OUTPUT_REMEMBERED).toWellFormed();
  return oneLine([reason, end].filter(Boolean).join(": "), 2 * OUTPUT_REMEMBERED);
}
