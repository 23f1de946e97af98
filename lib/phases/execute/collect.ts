import { dirname, join, relative, resolve } from "node:path";
import { type FileChange, pathMatcher } from "../../git/changes.ts";
import { gitOnPaths } from "../../git/git.ts";
import { signCommits } from "../../git/signing.ts";
import { isFeature } from "../../services/files/layout.ts";
import { isDirty, isUnpublished, keepEditedSetupFiles, keepSubmodules } from "../../slots/salvage.ts";
import { isClone, stageAllBut } from "../../slots/staging.ts";
import { commitMessage } from "../../story/assignment.ts";
import { type Blocked, blocked } from "../../story/outcomes.ts";
import { listed } from "../../text.ts";
import { isCopied } from "../verify/fitness/examine.ts";
import { hookVerdicts } from "../verify/fitness/problems.ts";
import { removedForkPoint } from "../verify/fork-point.ts";
import type { Work } from "../work.ts";
import { gitWithHooks, hasPreCommitHook, isAccepted, type Refused, refusedByHook } from "./commit-hooks.ts";
import { stageWronglyExcluded, warnOfChangedSettings } from "./local-settings.ts";
import { makeFit, problemsIn, refusalOf } from "./make-fit.ts";
import { keepOnForkPoint, keepOnPushed } from "./rewritten-branch.ts";
import { refuseUnresolved } from "./unresolved.ts";

type Collected = { kind: "collected"; commit: string; ahead: boolean };

const LOCKFILE = /([.-]lock(\.json|\.yaml|b|file)?|(^|\/)go\.sum)$/;

interface Collecting {
  /** Where the branch stood when the agent began. */
  before?: string;
  /** For a test that is meant to fail. The hooks see the whole branch with its next change, and before any review. */
  skipsHooks?: boolean;
}

/** Turns whatever an agent has left in the worktree into commits on the branch that are fit to be judged. */
export async function collect(
  work: Work,
  message: string,
  conflicts: string[],
  { before, skipsHooks = false }: Collecting = {},
): Promise<Collected | Refused | Blocked> {
  const { slot } = work;
  const status = await slot.statusOnBranch();
  if (status.dirtySubmodules.length > 0) return keep(work, status.dirtySubmodules);
  if (before !== undefined) await keepOnForkPoint(work, before, message);
  await slot.adoptRewritten((paths) => committedOnPurpose(work, paths));
  // Signing or squashing would make the removed commit the story's own. The scheduler moves the branch instead.
  if (await removedForkPoint(work, work.story, await work.head())) {
    // Once the branch is moved and set up anew, a hook's file that it tracks would pass for the story's.
    if (!slot.tree.isMerging) await dropSetupFiles(work);
    return blocked("the base's history was rewritten while an agent worked on the branch");
  }
  await warnOfChangedSettings(work);

  const leftOver = (await refuseUnresolved(work, conflicts)) ?? refuseClones(work, status.untracked);
  if (leftOver) return leftOver;
  if ((await stageWronglyExcluded(work)) || isDirty(status, slot.isSetupFile) || slot.tree.isMerging) {
    const refused = await commitWithHooks(work, work.journal.mask(message), skipsHooks);
    if (refused) return refused;
  }

  await keepOnPushed(work, message);
  await dropSetupFiles(work);
  await keepEditedSetupFiles(slot);
  const changes = await dropBacklogEdits(work, await work.changes());
  const unfit = await makeFit(work, skipsHooks);
  if (unfit) return unfit;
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

/** Only the agent knows whether another project's files are its work, or were only there to be read. */
function refuseClones({ slot }: Work, untracked: string[]): Refused | undefined {
  const clones = untracked.filter(
    (path) => path.endsWith("/") && isClone(join(slot.dir, path)) && !slot.isSetupFile(path),
  );
  if (clones.length === 0) return undefined;
  const reason = `a clone or worktree of a repository is left in ${listed(clones)}`;
  return { kind: "refused", reason, output: `${reason}. Remove it. If its files belong here, remove only its .git.` };
}

/** What is not fit to land is not committed in the first place. */
async function commitWithHooks(work: Work, message: string, skipsHooks: boolean): Promise<Refused | undefined> {
  const { slot, repo } = work;
  const [head, staged] = [await work.head(), await stage(work)];
  if (staged === (await repo.treeOf(head)) && !slot.tree.isMerging) return undefined;
  const parents = [head, ...(slot.tree.isMerging ? ["MERGE_HEAD"] : [])].flatMap((parent) => ["-p", parent]);
  const trial = await slot.tree.git(["commit-tree", "--no-gpg-sign", staged, ...parents, "-m", "Trial"]);
  // A hook that has refused these files before is about to be asked again.
  const problems = (await problemsIn(work, trial)).filter(({ kind }) => kind !== "refused-by-hook");
  const unfit = refusalOf(work, problems);
  if (unfit) return unfit;

  if (skipsHooks) return void (await commitStaged(work, message));
  const seesAll = hasPreCommitHook(work) && (await isAccepted(work));
  const result = await gitWithHooks(work, ["commit", "--quiet", "-m", message]);
  const isLeft = isDirty(await slot.statusOnBranch(), slot.isSetupFile) || slot.tree.isMerging;
  const tree = isLeft ? await stage(work) : await repo.treeOf(await work.head());
  const isUncommitted = slot.tree.isMerging || tree !== (await repo.treeOf(await work.head()));
  if (isUncommitted && !result.ok) {
    if (hasPreCommitHook(work)) hookVerdicts(work).set(tree, false);
    return refusedByHook(work, result);
  }
  // A hook has reformatted files and not staged them.
  if (isUncommitted) await commitStaged(work, message);
  if (seesAll) hookVerdicts(work).set(tree, true);
}

function isSetupFile(work: Work, path: string): boolean {
  return work.slot.isSetupFile(path) || isCopied(work, path);
}

/** Of the hooks' files that an agent has written anew: committed lockfiles, and generated code among its tracked like. */
async function committedOnPurpose(work: Work, paths: string[]): Promise<string[]> {
  const base = await work.base.tip();
  const own: string[] = [];
  for (const { path } of await work.changes()) {
    if (!paths.includes(path) || isCopied(work, path)) continue;
    const folder = dirname(path);
    if (LOCKFILE.test(path) || (folder !== "." && (await work.repo.find(`${base}:${folder}`)))) own.push(path);
  }
  return own;
}

/** Stages all but the files of hooks and of workspace.copy, which .gitignore may no longer hide. Returns the tree. */
async function stage(work: Work): Promise<string> {
  const { tree } = work.slot;
  await stageAllBut(tree, (path) => isSetupFile(work, path));
  return tree.git(["write-tree"]);
}

async function commitStaged({ slot }: Work, message: string): Promise<void> {
  await slot.tree.git(["commit", "--quiet", "--no-verify", "--no-gpg-sign", "-m", message]);
}

/** They stay in the slot, where the checks need them. */
async function dropSetupFiles(work: Work): Promise<void> {
  const paths = (await work.changes())
    .filter(({ kind, path }) => kind === "added" && isSetupFile(work, path))
    .map(({ path }) => path);
  if (paths.length === 0) return;
  await gitOnPaths(work.slot.dir, ["rm", "--quiet", "--cached", "--force"], paths);
  await commitStaged(work, commitMessage(work, work.story.key, "leave out the workspace's own files"));
  work.emit({ type: "warning", message: `Files of a hook or of workspace.copy were left out: ${listed(paths)}.` });
}

/** The judged cannot edit the judge: tickets are read from, and written to, the user's checkout alone. */
async function dropBacklogEdits(work: Work, changes: FileChange[]): Promise<FileChange[]> {
  const { repo, config, slot, story } = work;
  if (config.tracker.kind !== "files") return changes;
  const path = relative(repo.root, resolve(repo.root, config.tracker.path));
  // Backlog.md keeps finished tasks beside its tasks folder.
  const isInside = pathMatcher(path === "" ? ["*.md"] : [path, path.replace(/(?<=^|\/)tasks$/, "completed")]);
  // Tasks may ask for changes to a feature's other notes, such as its contracts.
  const isNote = (file: string): boolean =>
    isFeature(join(repo.root, file.match(/^(.*\/)?specs\/[^/]+(?=\/)/)?.[0] ?? "")) &&
    !/\/(tasks|spec|requirements)\.md$/.test(file);
  const isBacklog = (file: string): boolean => isInside(file) && !isNote(file);
  const edited = changes.map(({ path }) => path).filter(isBacklog);
  if (edited.length === 0) return changes;

  const fork = await repo.forkPoint(await work.base.tip(), await work.head());
  await gitOnPaths(slot.dir, ["restore", `--source=${fork}`, "--staged", "--worktree"], edited);
  await commitStaged(work, commitMessage(work, story.key, "leave the backlog as it is"));
  work.emit({ type: "warning", message: `Edits to the backlog were dropped: ${listed(edited)}.` });
  return changes.filter(({ path }) => !isBacklog(path));
}

/** Agents commit unsigned, because they must not hold the key. */
async function sign(work: Work): Promise<void> {
  const head = await work.head();
  const signed = await signCommits(work.repo, await work.base.tip(), head);
  if (signed !== head) await work.repo.git(["update-ref", `refs/heads/${work.story.branch}`, signed, head]);
}
