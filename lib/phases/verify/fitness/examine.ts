import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { sawStash } from "../../../agents/stash-guard.ts";
import { changesOf, pathMatcher } from "../../../git/changes.ts";
import { type Commit, commitsOf, holdsChange, isPushed } from "../../../git/commits.ts";
import type { Repository } from "../../../git/repository.ts";
import { peoplesStash, stashedFiles } from "../../../git/stash.ts";
import type { Job } from "../../../journal/job.ts";
import { knownSecrets, learnSecrets } from "../../../process/secrets.ts";
import { conflictsNotedIn } from "../../../slots/conflicts.ts";
import type { Assignment } from "../../../story/assignment.ts";
import type { Blocked } from "../../../story/outcomes.ts";
import { recordOf } from "../../../story/store.ts";
import { digest } from "../../../text.ts";
import { type Finding, findInContents, releasable } from "./contents.ts";
import { findUnencrypted } from "./encrypted.ts";
import { findLocalTraces } from "./local-traces.ts";
import { findWithheldWork } from "./other-stories.ts";
import { blockedBy, hookVerdicts, type Problem } from "./problems.ts";

type Examiner = Pick<Job, "repo" | "config" | "journal">;
type Story = Pick<Assignment, "key" | "branch">;

interface Reading {
  base: string;
  commits: Commit[];
  findings: Finding[];
}

/** One head is examined after the agent's call, before the review, before the push and before it lands. */
const recent = new Map<string, Reading>();
const RECENT_KEPT = 200;

/**
 * Why the commits of `base..head` must not be pushed or land, whoever made them. It needs no worktree, but only a slot
 * knows which files its hooks have made.
 */
export async function problemsOf(
  job: Examiner,
  { key, branch }: Story,
  base: string,
  head: string,
  isHookFile: (path: string) => boolean = () => false,
): Promise<Problem[]> {
  if (base === head) return [];
  const { repo, journal } = job;
  const { released } = recordOf(job, key);
  // A command that opens no slot, like `approve`, has not read these files yet.
  learnSecrets(job.config.workspace.copy.map((file) => resolve(repo.root, file)));
  const reading = await read(repo, base, head, released);
  const findings = [
    ...reading.findings,
    ...findSetupFiles(reading.commits, (path) => isHookFile(path) || isCopied(job, path)),
    ...findRefused(job, reading.commits),
    ...(await findUnresolved(repo, base, reading.commits, head)),
    ...(await findLocalTraces(job, base, reading.commits)),
    ...(await findWithheldWork(job, key, base, reading.commits)),
    ...(sawStash(job).get(branch) ? await findStashed(repo, branch, reading.commits) : []),
  ].filter(({ fingerprint }) => fingerprint === undefined || !released.includes(fingerprint));
  if (findings.length === 0) return [];

  const newest = new Map((await changesOf(repo, base, head)).map(({ path, id }) => [path, id]));
  const problems: Problem[] = [];
  for (const [commit, own] of Map.groupBy(findings, ({ commit }) => commit)) {
    const isOut = await isPushed(repo, commit);
    for (const { file, ...finding } of own) {
      // A secret that is in no file is in a message or a name, and so in the history.
      const atTip = file ? newest.get(file.path) === file.id : !finding.kind.endsWith("secret") && commit === head;
      // Pushed history is not rewritten, and only a secret is worth stopping the story for.
      if (atTip || !isOut || finding.kind.endsWith("secret")) {
        problems.push({ ...finding, where: journal.mask(finding.where), atTip });
      }
    }
  }
  return [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
}

/** The hand-back for a commit that must not be pushed or land, or nothing if it may. */
export async function blockIfUnfit(job: Job, story: Story, commit: string): Promise<Blocked | undefined> {
  const problems = await problemsOf(job, story, await job.base.tip(), commit);
  return problems.length > 0 ? blockedBy(story.key, problems) : undefined;
}

/** A copied folder may also get new files, and those are the agent's. */
export function isCopied({ config, repo }: Pick<Job, "repo" | "config">, path: string): boolean {
  const { copy } = config.workspace;
  return copy.length > 0 && pathMatcher(copy)(path) && existsSync(join(repo.root, path));
}

async function read(repo: Repository, base: string, head: string, released: string[]): Promise<Reading> {
  const name = digest([head, released, knownSecrets()]);
  const known = recent.get(name);
  // A base that has only moved on adds no commit to the range.
  const isValid = known?.base === base || (known?.findings.length === 0 && (await repo.contains(base, known.base)));
  if (known && isValid) return known;

  const commits = await commitsOf(repo, base, head);
  const inContents = await findInContents(repo, base, commits, released);
  const reading = { base, commits, findings: [...inContents, ...(await findUnencrypted(repo, base, commits))] };
  if (recent.size >= RECENT_KEPT) recent.clear();
  recent.set(name, reading);
  return reading;
}

function findSetupFiles(commits: Commit[], isSetupFile: (path: string) => boolean): Finding[] {
  return commits.flatMap(({ id, files }) =>
    files
      .filter(({ kind, originals, path }) => kind !== "deleted" && originals.length === 0 && isSetupFile(path))
      .map((file) => ({ kind: "setup-file", commit: id, where: file.path, file })),
  );
}

function findRefused(job: Examiner, commits: Commit[]): Finding[] {
  return commits
    .filter(({ files }, index) => files.length > 0 || index === commits.length - 1)
    .filter(({ tree }) => hookVerdicts(job).get(tree) === false)
    .map(({ id }) => releasable("refused-by-hook", { commit: id, where: "the work" }));
}

/**
 * A conflict that was committed untouched stands until the file changes, an empty commit keeps it as it is, or the base
 * comes round to that version.
 */
async function findUnresolved(repo: Repository, base: string, commits: Commit[], head: string): Promise<Finding[]> {
  const decided = commits.findLastIndex(({ parents, files }) => parents.length === 1 && files.length === 0);
  const findings: Finding[] = [];
  for (const { id, parents, message, tree } of commits.slice(decided + 1)) {
    for (const where of conflictsNotedIn(message, tree)) {
      const versions = [id, head, parents.at(-1), base].map((commit) => repo.find(`${commit}:${where}`));
      const [left, now, baseThen, baseNow] = await Promise.all(versions);
      const isAgreed = now === baseNow && baseNow !== baseThen;
      if (now === left && !isAgreed) findings.push(releasable("unresolved-conflict", { commit: head, where }));
    }
  }
  return findings;
}

async function findStashed(repo: Repository, branch: string, commits: Commit[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const entry of await peoplesStash(repo, branch)) {
    const stashed = Map.groupBy(await stashedFiles(repo, entry), ({ path }) => path);
    for (const { id: commit, files } of commits) {
      for (const file of files) {
        for (const version of stashed.get(file.path) ?? []) {
          if (!(await holdsChange(repo, file, version))) continue;
          findings.push(releasable("stash", { commit, where: file.path, file }));
        }
      }
    }
  }
  return findings;
}
