import { join, relative, resolve } from "node:path";
import { shorten } from "../agents/reference.ts";
import { listed } from "../text.ts";
import { type FileChange, pathMatcher } from "../workspace/changes.ts";
import { isFile } from "../workspace/files.ts";
import { gitOnPaths } from "../workspace/git.ts";
import { runIn } from "../workspace/place.ts";
import { commitUnchecked, isDirty, isUnpublished, keepSubmodules } from "../workspace/salvage.ts";
import { signCommits } from "../workspace/signing.ts";
import { commitMessage } from "./assignment.ts";
import { type Blocked, blocked } from "./outcomes.ts";
import type { Work } from "./work.ts";

type Refused = { kind: "refused"; reason: string; output: string };
type Collected = { kind: "collected"; commit: string; ahead: boolean };

/** Turns whatever an agent has left in the worktree into commits on the branch that are fit to be judged. */
export async function collect(
  work: Work,
  message: string,
  conflicts: string[],
): Promise<Collected | Refused | Blocked> {
  const { slot } = work;
  const status = await slot.statusOnBranch();
  if (status.dirtySubmodules.length > 0) return keep(work, status.dirtySubmodules);

  const marked = await withMarkers(work, conflicts);
  if (marked.length > 0) {
    const reason = `conflict markers are left in ${listed(marked)}`;
    return { kind: "refused", reason, output: reason };
  }
  if (isDirty(status, slot.litter) || slot.tree.isMerging) {
    const refused = await commitWithHooks(work, message);
    if (refused) return refused;
  }

  const changes = await dropBacklogEdits(work, await work.changes());
  for (const { path } of changes.filter(({ submodule }) => submodule)) {
    if (await isUnpublished(slot.tree, path)) return keep(work, [path]);
  }
  if (work.repo.signsCommits) await sign(work);
  return { kind: "collected", commit: await work.head(), ahead: changes.length > 0 };
}

async function keep(work: Work, submodules: string[]): Promise<Blocked> {
  const folder = await keepSubmodules(work.slot.tree, submodules);
  return blocked(
    `it changes the submodule ${listed(submodules)}, which only a person can publish. The work is kept in ${folder}`,
  );
}

export async function withMarkers({ slot }: Work, paths: string[]): Promise<string[]> {
  const marked: string[] = [];
  for (const path of paths.filter((name) => isFile(join(slot.dir, name)))) {
    if (/^(<{7}|>{7}) /m.test(await Bun.file(join(slot.dir, path)).text())) marked.push(path);
  }
  return marked;
}

/** The team's hooks may run code from the branch, so this commit is made inside the sandbox. */
async function commitWithHooks(work: Work, message: string): Promise<Refused | undefined> {
  const { slot, config, signal } = work;
  await slot.tree.stageAllBut(slot.litter);
  const result = await runIn(slot, ["git", "commit", "--quiet", "-m", message], {
    timeout: config.hooks.timeout,
    signal,
  });
  const after = await slot.statusOnBranch();
  if (!isDirty(after, slot.litter) && !slot.tree.isMerging) return undefined;
  if (!result.ok) {
    const output = shorten(work, result.output, 20_000);
    return { kind: "refused", reason: `git commit ${result.ending}: a commit hook refuses the work`, output };
  }
  // A hook has reformatted files and not staged them.
  await commitUnchecked(slot.tree, slot.litter, message);
}

/** The judged cannot edit the judge: tickets are read from, and written to, the user's checkout alone. */
async function dropBacklogEdits(work: Work, changes: FileChange[]): Promise<FileChange[]> {
  const { repo, config, slot, story } = work;
  if (config.tracker.kind !== "files") return changes;
  const path = relative(repo.root, resolve(repo.root, config.tracker.path));
  // Backlog.md keeps finished tasks beside its tasks folder.
  const isBacklog = pathMatcher(path === "" ? ["*.md"] : [path, path.replace(/(?<=^|\/)tasks$/, "completed")]);
  const edited = changes.map(({ path }) => path).filter(isBacklog);
  if (edited.length === 0) return changes;

  const fork = await repo.git(["merge-base", await work.base.tip(), await work.head()]);
  await gitOnPaths(slot.dir, ["restore", `--source=${fork}`, "--staged", "--worktree"], edited);
  await commitUnchecked(slot.tree, slot.litter, commitMessage(work, story.key, "leave the backlog as it is"));
  work.emit({ type: "warning", message: `Edits to the backlog were dropped: ${listed(edited)}.` });
  return changes.filter(({ path }) => !isBacklog(path));
}

/** Agents commit unsigned, because they must not hold the key. */
async function sign(work: Work): Promise<void> {
  const head = await work.head();
  const signed = await signCommits(work.repo, await work.base.tip(), head);
  if (signed !== head) await work.repo.git(["update-ref", `refs/heads/${work.story.branch}`, signed, head]);
}
