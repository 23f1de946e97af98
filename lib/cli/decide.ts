import { isAbsolute } from "node:path";
import { UsageError } from "../errors.ts";
import { baseName } from "../git/base.ts";
import { lockHolder, lockHolderPid } from "../journal/lock.ts";
import { isStartedBy } from "../process/ancestors.ts";
import { openProject, type Project } from "../runtime/project.ts";
import type { Decider } from "../story/decisions.ts";
import type { StoryRecord } from "../story/states.ts";
import { isRecipe, loadWorkflow } from "./catalog.ts";
import { sayNext } from "./exit.ts";
import type { History } from "./history.ts";
import { whoIs } from "./person.ts";
import { adoptOldTasks } from "./tasks.ts";

/** In the sandbox an agent cannot reach the journal. Without one, it is known by its variables or by who started it. */
export function refuseAgents(gitDir?: string, what = "approve or reject, answer or merge"): void {
  const runner = gitDir === undefined ? undefined : lockHolderPid(gitDir);
  const hasVariables = process.env.ADSCAILE_ROLE !== undefined || process.env.ADSCAILE_SLOT !== undefined;
  if (!hasVariables && !(runner !== undefined && isStartedBy(runner))) return;
  throw new UsageError(`An agent cannot ${what}. A person must run this command.`);
}

export function refuseBesideRun(gitDir: string, verb: string): void {
  const holder = lockHolder(gitDir);
  if (holder !== undefined) throw new UsageError(`${holder} is going. ${verb} when it has ended, or stop it first.`);
}

/** The project as the latest run saw it, since a script may bring its own tracker. */
export async function openAsPerson({ root, runs }: History): Promise<Project & Decider> {
  const source = runs[0]?.source ?? "";
  const isScript = isAbsolute(source) && !isRecipe(source);
  const workflow = isScript ? await loadWorkflow(source, root).catch(() => undefined) : undefined;
  const project = await openProject(root, { tracker: workflow?.tracker, mayLackTracker: true });
  await adoptOldTasks(project);
  return { ...project, by: whoIs(project.repo) };
}

/** The tip of the branch that a story stands on, as it was last fetched. */
export async function baseTipOf({ repo, config }: Project, { base, pushed }: StoryRecord): Promise<string> {
  if (base?.story !== undefined) return base.commit;
  const name = base?.name ?? (await baseName(repo, config.base));
  const isRemote = config.forge.kind !== "local" || pushed !== undefined;
  const onRemote = isRemote ? await repo.find(`refs/remotes/${config.forge.remote}/${name}`) : undefined;
  return onRemote ?? repo.resolve(`refs/heads/${name}`);
}

/** A run that is going, or waits for its host, acts on a decision by itself, if the story is among its own. */
export function sayWhatFollows({ gitDir, runs: [latest] }: History, next: string, dir: string | undefined): void {
  const holder = lockHolder(gitDir);
  if (holder?.startsWith("run "))
    console.error(`The ${holder} is going, and takes this up if the story is among its own. Otherwise:`);
  else if (latest?.host && latest.status === "paused")
    console.error(
      `The run ${latest.id} takes this up at its next resume, if the story is among its own. Otherwise, once it has ended:`,
    );
  sayNext(next, dir);
}
