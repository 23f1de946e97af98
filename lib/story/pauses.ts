import type { Store } from "../journal/journal.ts";
import type { Assignment } from "./assignment.ts";
import type { Keeper } from "./store.ts";

/** How a story failed when it paused a run. */
export interface Pause {
  symptom: string | undefined;
  /** Another story has got through since. */
  othersPassed?: boolean;
}

export function pauses({ journal }: Keeper): Store<Pause> {
  return journal.facts("paused-on");
}

/** Whether the story fails as it did when it paused a run. */
export function failsAsBefore(keeper: Keeper, story: Assignment, symptom = ""): boolean {
  return pauses(keeper).get(story.key)?.symptom === failureSignature(symptom, story);
}

/** A failure without what differs from one story to the next: names, numbers and ids. */
export function failureSignature(symptom: string, { key, branch }: Assignment): string {
  return symptom
    .replaceAll(branch, "")
    .replaceAll(key, "")
    .replace(/\b(req|msg)_\w+|\b[\w-]*\d[\w-]*/g, "#");
}
