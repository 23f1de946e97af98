import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../errors.ts";
import { isFile, isInside, writeAtomically } from "./files.ts";
import { git, gitOnPaths } from "./git.ts";
import { isOnBranch, type Repository } from "./repository.ts";

export interface WorktreeStatus {
  head: string;
  /** Undefined when HEAD is detached. */
  branch: string | undefined;
  /** Tracked files that differ from HEAD. */
  changed: string[];
  untracked: string[];
  /** Submodules with uncommitted work inside. */
  dirtySubmodules: string[];
}

/** How many space-separated fields come before the path, by the kind of line. */
const FIELDS: Record<string, number> = { "1": 8, u: 10, "?": 1 };

/** A linked worktree of the user's repository. */
export class Worktree {
  constructor(
    readonly repo: Repository,
    readonly dir: string,
    /** Git's own folder for this worktree: HEAD, the index, its submodules. */
    readonly admin: string,
  ) {}

  /** The worktree in `dir`, if there is one. What a deleted clone left there is moved aside, never removed. */
  static find(repo: Repository, dir: string): Worktree | undefined {
    if (!existsSync(dir) || readdirSync(dir).length === 0) return undefined;
    const link = isFile(join(dir, ".git")) ? readFileSync(join(dir, ".git"), "utf8") : "";
    const admin = resolve(dir, link.replace(/^gitdir: /, "").trim());
    if (!existsSync(admin)) return void renameSync(dir, `${dir}.abandoned-${Date.now()}`);
    if (link !== "" && isInside(repo.gitDir, admin)) return new Worktree(repo, dir, admin);
    throw new UsageError(`${dir} is not a slot of this repository. Move it away, or set another workspace.path.`);
  }

  static async create(repo: Repository, dir: string, commit: string): Promise<Worktree> {
    mkdirSync(dirname(dir), { recursive: true });
    await repo.inTurn(() => repo.git(["worktree", "add", "--quiet", "--force", "--detach", dir, commit]));
    const made = Worktree.find(repo, dir);
    if (made === undefined) throw new Error(`git made no worktree in ${dir}`);
    return made;
  }

  git(args: string[]): Promise<string> {
    return git(this.dir, args);
  }

  /** This worktree's HEAD, by the name that any worktree knows it by. */
  get head(): string {
    return `worktrees/${basename(this.admin)}/HEAD`;
  }

  get isMerging(): boolean {
    return existsSync(join(this.admin, "MERGE_HEAD"));
  }

  async status(): Promise<WorktreeStatus> {
    const flags = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
    const report = await this.git(["status", ...flags, "--untracked-files=normal", "--ignore-submodules=none"]);
    const status: WorktreeStatus = { head: "", branch: undefined, changed: [], untracked: [], dirtySubmodules: [] };
    for (const line of report.split("\0")) {
      const fields = line.split(" ");
      const [kind = "", second, third = ""] = fields;
      const path = fields.slice(FIELDS[kind]).join(" ");
      if (kind === "#" && second === "branch.oid") status.head = third;
      if (kind === "#" && second === "branch.head" && third !== "(detached)") status.branch = third;
      if (kind === "?") status.untracked.push(path);
      if (kind === "1" || kind === "u") status.changed.push(path);
      if (kind === "1" && /^S.(M.|.U)$/.test(third)) status.dirtySubmodules.push(path);
    }
    return status;
  }

  /** If a person has deleted the branch that is checked out here, gives HEAD a commit again and says so. */
  async standOnCommit(): Promise<boolean> {
    if (await this.repo.find(this.head)) return false;
    await this.git(["update-ref", "--no-deref", "HEAD", await this.repo.resolve("HEAD")]);
    return true;
  }

  /** Lets go of the branch, so that it can be checked out elsewhere. Files stay as they are. */
  async detach(branch: string): Promise<void> {
    const tip = await this.repo.tipOf(branch);
    if (tip && isOnBranch(this.admin, branch)) writeAtomically(join(this.admin, "HEAD"), `${tip}\n`);
    else await this.git(["checkout", "--quiet", "--force", "--detach"]);
  }

  async stageAllBut(paths: string[]): Promise<void> {
    await this.git(["add", "--all"]);
    if (paths.length > 0) await gitOnPaths(this.dir, ["reset", "--quiet"], paths);
  }

  /** Removes untracked files. Ignored ones stay, and so do those named. */
  async removeUntrackedBut(paths: string[]): Promise<void> {
    const spared = paths.map((path) => `--exclude=/${path.replace(/[\\*?[ ]/g, "\\$&")}`);
    await this.git(["clean", "-ffdq", ...spared]);
  }

  /** Forgets a rebase or cherry-pick that was left half done. Files and commits stay. */
  forgetOperations(): void {
    for (const name of ["rebase-merge", "rebase-apply", "sequencer"]) {
      rmSync(join(this.admin, name), { recursive: true, force: true });
    }
  }

  /** Call only when no process is running here: a lock is then what a killed git left behind. */
  removeLocks(branch: string | undefined): void {
    for (const name of ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"]) rmSync(join(this.admin, name), { force: true });
    if (branch) rmSync(join(this.repo.gitDir, "refs/heads", `${branch}.lock`), { force: true });
  }
}
