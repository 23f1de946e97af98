import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import pLimit from "p-limit";
import { Paused, UsageError } from "../errors.ts";
import type { Env } from "../process/environment.ts";
import { isFile } from "../process/files.ts";
import { oneLine, safeName } from "../text.ts";
import { Ancestry } from "./ancestry.ts";
import { commitsByPeople } from "./by-people.ts";
import { changesOf } from "./changes.ts";
import { GitError, git, slowGit, tryGit } from "./git.ts";
import { type LocalFiles, readLocalFiles } from "./local-files.ts";
import type { Location } from "./location.ts";
import { ObjectReader } from "./objects.ts";

const SIGNING_TIMEOUT_MS = 60_000;

/** A deletion waits so long for the others of its batch, and lets the next story's checkout go first. */
const GATHERING_MS = 15;

/** A conflict's tree holds the conflict markers. */
export type TrialMerge = { kind: "clean"; tree: string } | { kind: "conflict"; tree: string; files: string[] };

export async function openRepository(location: Location): Promise<Repository> {
  const lines = (await git(location.root, ["config", "--list", "--null"])).split("\0");
  const settings = lines.map((line): [string, string] => {
    const [key = "", ...value] = line.split("\n");
    return [key, value.length > 0 ? value.join("\n") : "true"];
  });
  return new Repository(location.root, location.gitDir, new Map(settings));
}

/** The user's repository, as refs and objects. Nothing here touches a work tree. */
export class Repository implements Location, Disposable {
  /** Operations on what all worktrees share (their list, packed refs, remote refs) take turns. */
  readonly inTurn = pLimit(1);
  readonly objects: ObjectReader;
  readonly #ancestry: Ancestry;
  /** As they were when the repository was opened. */
  readonly localFiles: LocalFiles;
  /** A commit's tree and parent never change. */
  readonly #relatives = new Map<string, string>();
  /** Branches that wait their turn to be deleted, with their tips. Those of one batch share a process. */
  readonly #doomed: [branch: string, tip: string][] = [];

  constructor(
    readonly root: string,
    readonly gitDir: string,
    readonly settings: Map<string, string>,
  ) {
    this.objects = new ObjectReader(root);
    this.#ancestry = new Ancestry(this.objects);
    this.localFiles = readLocalFiles(gitDir);
  }

  get signsCommits(): boolean {
    return /^(true|yes|on|1)$/i.test(this.settings.get("commit.gpgsign") ?? "");
  }

  get objectFormat(): "sha1" | "sha256" {
    return this.settings.get("extensions.objectformat") === "sha256" ? "sha256" : "sha1";
  }

  git(args: string[]): Promise<string> {
    return git(this.root, args);
  }

  /** Who commits, as variables, so that it holds where git's config is out of sight. */
  identity(): Env {
    const entries = ["author", "committer"].flatMap((who) =>
      ["name", "email"].map((part) => {
        const variable = `GIT_${who}_${part}`.toUpperCase();
        const value = process.env[variable] || this.settings.get(`${who}.${part}`) || this.settings.get(`user.${part}`);
        if (value) return [variable, value];
        throw new UsageError(
          `Git has no identity to commit with. Run \`git config user.name "Your Name"\` and \`git config user.email you@example.com\` in ${this.root}.`,
        );
      }),
    );
    return Object.fromEntries(entries);
  }

  /** Git's list of worktrees does not know the folder of a checkout that was made with `--separate-git-dir`. */
  get #branchInHeadFile(): string | undefined {
    const admin = this.gitDir === join(this.root, ".git") ? this.gitDir : adminNamedIn(this.root);
    return admin && branchNamedIn(admin);
  }

  async checkedOutBranch(): Promise<string | undefined> {
    const named = this.#branchInHeadFile;
    if (named !== undefined) return named;
    const { ok, stdout } = await tryGit(this.root, ["symbolic-ref", "--quiet", "HEAD"]);
    return ok ? stdout.trim().replace(/^refs\/heads\//, "") : undefined;
  }

  async find(revision: string): Promise<string | undefined> {
    const id =
      this.#relatives.get(revision) ?? looseRef(this.gitDir, revision) ?? (await this.objects.info(revision))?.id;
    if (id !== undefined && /^[0-9a-f]{40,}\^/.test(revision)) this.#relatives.set(revision, id);
    return id;
  }

  async resolve(revision: string): Promise<string> {
    const id = await this.find(revision);
    if (id === undefined) throw new GitError(["rev-parse"], `${revision} does not exist`);
    return id;
  }

  tipOf(branch: string): Promise<string | undefined> {
    return this.find(`refs/heads/${branch}`);
  }

  /** Whether `tip` holds all that `commit` changes, or once did, after a merge, a squash or a rebase. */
  async hasChangeOf(tip: string, commit: string): Promise<boolean> {
    if ((await this.find(`${commit}^{commit}`)) === undefined) return false;
    if (await this.contains(tip, commit)) return true;
    const paths = (await changesOf(this, tip, commit).catch(() => [])).map(({ path }) => path);
    for (const candidate of new Set([tip, ...(await commitsByPeople(this, `${commit}..${tip}`, paths))])) {
      const trial = await this.trialMerge(candidate, commit).catch(() => undefined);
      if (trial && (await this.addsNothing(trial, candidate))) return true;
    }
    return false;
  }

  async addsNothing(trial: TrialMerge, to: string): Promise<boolean> {
    return trial.kind === "clean" && trial.tree === (await this.treeOf(to));
  }

  async treeOf(commit: string): Promise<string> {
    return this.resolve(`${looseRef(this.gitDir, commit) ?? commit}^{tree}`);
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    const fork =
      (await this.#ancestry.forkPoint(ancestor, commit)) ?? (await this.#ancestry.forkPoint(commit, ancestor));
    if (fork !== undefined) return fork === ancestor;
    return (await tryGit(this.root, ["merge-base", "--is-ancestor", ancestor, commit])).ok;
  }

  /** Their merge base, if it is one commit and costs no process to find. */
  nearForkPoint(base: string, head: string): Promise<string | undefined> {
    return this.#ancestry.forkPoint(base, head);
  }

  /** Throws if they have no commit in common. */
  async forkPoint(base: string, head: string): Promise<string> {
    return (await this.nearForkPoint(base, head)) ?? this.git(["merge-base", base, head]);
  }

  async trialMerge(ours: string, theirs: string): Promise<TrialMerge> {
    if ((await this.nearForkPoint(ours, theirs)) === ours) return { kind: "clean", tree: await this.treeOf(theirs) };
    const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
    const { ok, stdout, stderr } = await tryGit(this.root, args);
    const [tree, ...files] = stdout.split("\0").filter(Boolean);
    // A conflict and a bad revision both exit 1, but only the conflict prints a tree.
    if (tree === undefined) throw new GitError(args, stderr);
    return ok ? { kind: "clean", tree } : { kind: "conflict", tree, files };
  }

  /** A commit that no ref points to yet, signed where the repository asks for that. */
  async commit(tree: string, parents: string[], message: string, env?: Env): Promise<string> {
    const args = ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])];
    if (!this.signsCommits) return git(this.root, args, { input: message, env });
    const signed = await slowGit(this.root, [...args, "-S", "-m", message], { env, timeout: SIGNING_TIMEOUT_MS });
    if (signed.ok) return signed.stdout.trim();
    throw new Paused(
      `Commits must be signed here, and signing ${signed.ending}: ${oneLine(signed.output)} Unlock the key so that it needs no prompt, then resume.`,
    );
  }

  /** Puts a branch on a commit. A tip that is neither part of it nor among the `known` is kept under another name. */
  async moveBranch(branch: string, commit: string, known: string[] = []): Promise<string | undefined> {
    const tip = await this.tipOf(branch);
    if (tip === commit) return undefined;
    const isLost = tip !== undefined && !known.includes(tip) && !(await this.contains(commit, tip));
    const kept = isLost ? await this.keep(branch, tip) : undefined;
    await this.git(["update-ref", `refs/heads/${branch}`, commit]);
    return kept;
  }

  /** Gives a name to a commit that the branch does not hold, and returns it. */
  async keep(branch: string, commit: string): Promise<string> {
    const kept = `refs/adscaile/kept/${safeName(branch)}-${commit.slice(0, 8)}`;
    await this.git(["update-ref", kept, commit]);
    return kept;
  }

  /** Deletes a branch unless it has moved on from `tip` or someone has it checked out. */
  async deleteBranch(branch: string, tip: string): Promise<void> {
    this.#doomed.push([branch, tip]);
    await Bun.sleep(GATHERING_MS);
    await this.inTurn(async () => {
      const unmoved: string[] = [];
      for (const [name, id] of this.#doomed.splice(0)) if ((await this.tipOf(name)) === id) unmoved.push(name);
      if (unmoved.length > 0) await tryGit(this.root, ["branch", "--quiet", "-D", "--", ...unmoved]);
    });
  }

  /** The folder in which a branch is checked out, if it is. */
  async checkoutOf(branch: string): Promise<string | undefined> {
    if (this.#branchInHeadFile === branch) return this.root;
    const args = ["for-each-ref", "--count=1", "--format=%(worktreepath)", `refs/heads/${branch}`];
    return (await this.inTurn(() => this.git(args))) || undefined;
  }

  [Symbol.dispose](): void {
    this.objects.close();
  }
}

/** The id that these bytes have as a blob. */
export function blobId({ objectFormat }: Repository, content: Uint8Array): string {
  return new Bun.CryptoHasher(objectFormat).update(`blob ${content.length}\0`).update(content).digest("hex");
}

/** A story looks up its branch and the base some twenty times. Undefined proves nothing: the ref may be packed. */
function looseRef(gitDir: string, name: string): string | undefined {
  const isHead = /^worktrees\/[^/]+\/HEAD$/.test(name);
  if (!isHead && !name.startsWith("refs/heads/")) return undefined;
  try {
    const text = readFileSync(join(gitDir, name), "utf8").trim();
    if (isHead && text.startsWith("ref: refs/")) return looseRef(gitDir, text.slice("ref: ".length));
    return /^[0-9a-f]{40,64}$/.test(text) ? text : undefined;
  } catch {
    return undefined;
  }
}

/** Where a folder's `.git` file leads. */
export function adminNamedIn(dir: string): string | undefined {
  const link = join(dir, ".git");
  return isFile(link)
    ? resolve(
        dir,
        readFileSync(link, "utf8")
          .trim()
          .replace(/^gitdir: /, ""),
      )
    : undefined;
}

/** Reads a worktree's HEAD from its file. Undefined proves nothing: with a reftable, that file names `.invalid`. */
export function branchNamedIn(admin: string): string | undefined {
  return readFileSync(join(admin, "HEAD"), "utf8").match(/^ref: refs\/heads\/([^.].*)\n$/)?.[1];
}
