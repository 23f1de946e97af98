import { Failed, UsageError } from "../errors.ts";
import { oneLine, shellWord, slug } from "../text.ts";
import { type Assignment, assignmentOf } from "./assignment.ts";
import { announce } from "./board.ts";
import { asBlocked, type Blocked, type Checked, type Waiting } from "./outcomes.ts";
import { namedStory } from "./ready.ts";
import { about, type Run } from "./run.ts";
import { setup } from "./setup.ts";
import type { Work } from "./work.ts";

export interface TaskSource {
  task?: string;
  story?: string;
}

/** One task as a story: a ticket's text, or the words that a person typed. The ticket's status is not touched. */
export function taskOf(run: Run, { task, story }: TaskSource): Promise<Assignment> {
  return run.step("task", async () => {
    if (story !== undefined && task !== undefined) throw new UsageError("Give a task or --story, not both.");
    if (story !== undefined) return assignmentOf(run, await namedStory(run, story));
    if (!task?.trim()) throw new UsageError("Say what to do: give the task in quotes, or name one with --story KEY.");
    const title = oneLine(task.trim().split("\n", 1)[0] ?? "", 72);
    return assignmentOf(run, {
      key: `${slug(title, 30) || "task"}-${run.id.slice(-4)}`,
      title,
      body: task,
      subtasks: [],
    });
  });
}

/** Works on one task on its own branch, and leaves the merge to a person. The first failure stops the run. */
export async function onBranch(
  run: Run,
  story: Assignment,
  use: (work: Work) => Promise<Checked | Blocked | Waiting>,
): Promise<void> {
  const { key, title, branch } = story;
  const job = about(run, key).scope("work");
  job.emit({ type: "story-started", key, title, branch });
  const result = await setup(job, story, use).catch(asBlocked);
  if (result.kind !== "checked") {
    announce(run, story, result.kind, oneLine(result.reason, 1000));
    job.forget();
    throw new Failed(`${result.reason}. What was done is on the branch ${branch}.`);
  }
  announce(run, story, "committed", `the checks pass on ${result.commit.slice(0, 8)}`);
  run.emit({ type: "next", command: `git merge ${shellWord(branch)}` });
}
