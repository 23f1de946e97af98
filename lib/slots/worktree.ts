import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../errors.ts";
import { GitError, type GitOptions, git, tryGit } from "../git/git.ts";
import { type Index, readIndex } from "../git/index-file.ts";
import { adminNamedIn, branchNamedIn, type Repository } from "../git/repository.ts";
import { type Env, gitSettings } from "../process/environment.ts";
import { isFile, isInside, writeAtomically } from "../process/files.ts";
import { oneLine } from "../text.ts";
import { isAsIndexed, untrackedBeside } from "./glance.ts";
import { movePaths, removePaths } from "./untracked.ts";

export interface WorktreeStatus {
  head: string;
  /** Undefined when HEAD is detached. */
  branch: string | undefined;
  /** Tracked files that differ from HEAD. */
  changed: string[];
  /** Files that are not ignored. A repository inside this one is named as a folder, with a closing slash. */
  untracked: string[];
  /** Submodules with uncommitted work inside. */
  dirtySubmodules: string[];
}

/** How many space-separated fields come before the path, by the kind of line. */
const FIELDS: Record<string, number> = { "1": 8, u: 10, "?": 1 };

/** Whatever the user's config says, a slot holds the whole tree, and any change to a file is noticed. */
const WHOLE_TREE = {
  "core.sparseCheckout": "false",
  "index.sparse": "false",
  "core.splitIndex": "false",
  "core.ignoreStat": "false",
  "core.checkStat": "default",
  "core.trustCtime": "true",
};

/** A new index is of the version that `readIndex` knows. */
function environment(settings?: Env): Env {
  return { ...gitSettings({ ...WHOLE_TREE, ...settings }), GIT_INDEX_VERSION: "2" };
}

/** A linked worktree of the user's repository. */
export class Worktree {
  constructor(
    readonly repo: Repository,
    readonly dir: string,
    /** Git's own folder for this worktree: HEAD, the index, its submodules. */
    readonly admin: string,
  ) {}

  /** The worktree in `dir`, if git knows one there. Its links are put right if either of their ends has moved. */
  static find(repo: Repository, dir: string): Worktree | undefined {
    if (!existsSync(dir)) return undefined;
    const linked = adminNamedIn(dir);
    if (linked !== undefined && existsSync(linked) && !isInside(repo.gitDir, linked)) {
      throw new UsageError(`${dir} is not a slot of this repository. Move it away, or set another workspace.path.`);
    }
    const all = Worktree.all(repo);
    const found =
      all.find((tree) => tree.dir === dir) ??
      all.find((tree) => basename(tree.admin) === basename(linked ?? "") && !Worktree.#standsApart(tree, dir));
    if (found === undefined) return undefined;
    const tree = new Worktree(repo, dir, found.admin);
    if (found.dir !== dir) writeAtomically(join(tree.admin, "gitdir"), `${join(dir, ".git")}\n`);
    tree.relink();
    return tree;
  }

  /** Git has it in another folder, which is still there and is not `dir` by another name. */
  static #standsApart(tree: Worktree, dir: string): boolean {
    return existsSync(tree.dir) && realpathSync(tree.dir) !== realpathSync(dir);
  }

  /** The linked worktrees that git has on its list, whether or not their folders are still there. */
  static all(repo: Repository): Worktree[] {
    const folder = join(repo.gitDir, "worktrees");
    const admins = existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
    return admins
      .filter((admin) => isFile(join(admin, "gitdir")))
      .map((admin) => new Worktree(repo, dirname(resolve(admin, lineOf(join(admin, "gitdir")))), admin));
  }

  static async create(repo: Repository, dir: string, commit: string): Promise<Worktree> {
    mkdirSync(dirname(dir), { recursive: true });
    const args = ["worktree", "add", "--quiet", "--force", "--detach", dir, commit];
    const { ok, stderr } = await repo.inTurn(() => tryGit(repo.root, args, { env: environment() }));
    if (!ok && stderr.includes("filter lfs failed")) {
      throw new UsageError(
        `Git LFS cannot fetch a file of the base (${oneLine(stderr, 400)}). Make \`git lfs fetch\` work here. Whoever has the file can upload it with \`git lfs push --all\`.`,
      );
    }
    if (!ok) throw new GitError(args, stderr);
    const made = Worktree.find(repo, dir);
    if (made === undefined) throw new Error(`git made no worktree in ${dir}`);
    return made;
  }

  git(args: string[], { input, env, settings }: GitOptions & { settings?: Env } = {}): Promise<string> {
    return git(this.dir, args, { input, env: { ...environment(settings), ...env } });
  }

  /** Makes `.git` lead here again. A repository that was made in its place is kept, and its new path returned. */
  relink(): string | undefined {
    if (!existsSync(this.dir) || !existsSync(this.admin)) throw new Error(`the slot ${this.dir} was deleted`);
    rmSync(join(this.admin, "info/sparse-checkout"), { force: true });
    if (adminNamedIn(this.dir) === this.admin) return undefined;
    const link = join(this.dir, ".git");
    const kept = lstatSync(link, { throwIfNoEntry: false })?.isDirectory() ? this.keepFiles([".git"]) : undefined;
    rmSync(link, { force: true });
    writeFileSync(link, `gitdir: ${this.admin}\n`);
    return kept;
  }

  /** A new folder beside the slots, for what no commit of ours can hold. */
  keptFolder(): string {
    return join(dirname(this.dir), "kept", `${basename(this.dir)}-${Date.now()}`);
  }

  keepFiles(paths: string[]): string {
    const folder = this.keptFolder();
    movePaths(this.dir, folder, paths);
    return folder;
  }

  /** This worktree's HEAD, by the name that any worktree knows it by. */
  get head(): string {
    return `worktrees/${basename(this.admin)}/HEAD`;
  }

  get hasSubmodules(): boolean {
    return isFile(join(this.dir, ".gitmodules"));
  }

  get isMerging(): boolean {
    return existsSync(join(this.admin, "MERGE_HEAD"));
  }

  get indexFile(): string {
    return join(this.admin, "index");
  }

  #readIndex(): Index | undefined {
    return readIndex(this.indexFile, this.repo.objectFormat);
  }

  /** The files that `isSetupFile` names may be left out of it. */
  async status(isSetupFile: (path: string) => boolean = () => false): Promise<WorktreeStatus> {
    const [head, branch] = [await this.repo.find(this.head), branchNamedIn(this.admin)];
    if (head !== undefined && (branch !== undefined || lineOf(join(this.admin, "HEAD")) === head)) {
      const [tree, index] = [await this.repo.treeOf(head), this.#readIndex()];
      if (untrackedBeside(this.dir, index)?.every(isSetupFile) && isAsIndexed(this.repo, this.dir, index, tree)) {
        return { head, branch, changed: [], untracked: [], dirtySubmodules: [] };
      }
    }
    const flags = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
    const report = await this.git(["status", ...flags, "--untracked-files=all", "--ignore-submodules=none"]);
    const status: WorktreeStatus = { head: "", branch: undefined, changed: [], untracked: [], dirtySubmodules: [] };
    for (const line of report.split("\0")) {
      const fields = line.split(" ");
      const [kind = "", second, third = ""] = fields;
      const path = fields.slice(FIELDS[kind]).join(" ");
      if (kind === "#" && second === "branch.oid") status.head = third;
      if (kind === "#" && second === "branch.head" && third !== "(detached)") status.branch = third;
      if (kind === "1" && second === ".M" && third === "S..U" && (await this.#addsOnly(path, isSetupFile))) continue;
      if (kind === "?") status.untracked.push(path);
      if (kind === "1" || kind === "u") status.changed.push(path);
      if (kind === "1" && /^S.(M.|.U)$/.test(third)) status.dirtySubmodules.push(path);
    }
    return status;
  }

  async #addsOnly(submodule: string, isSetupFile: (path: string) => boolean): Promise<boolean> {
    const listed = await git(join(this.dir, submodule), ["ls-files", "-z", "--others", "--exclude-standard"]);
    return listed !== "" && listed.split("\0").every((path) => path === "" || isSetupFile(`${submodule}/${path}`));
  }

  /** If HEAD names a branch that does not exist, puts it on `branch` or else on the checkout's commit, and says so. */
  async standOnCommit(branch?: string): Promise<boolean> {
    if (await this.repo.find(this.head)) return false;
    const commit = (branch && (await this.repo.tipOf(branch))) || (await this.repo.resolve("HEAD"));
    await this.git(["update-ref", "--no-deref", "HEAD", commit]);
    return true;
  }

  /** Lets go of the branch, so that it can be checked out elsewhere. Files stay as they are. */
  async detach(branch: string): Promise<void> {
    const tip = await this.repo.tipOf(branch);
    if (tip && branchNamedIn(this.admin) === branch) writeAtomically(join(this.admin, "HEAD"), `${tip}\n`);
    else await this.git(["checkout", "--quiet", "--force", "--detach"]);
  }

  /** Removes the untracked files that are not ignored, but for some. */
  async removeUntrackedBut(isSpared: (path: string) => boolean): Promise<void> {
    const paths = await this.list(["ls-files", "--others", "--exclude-standard"]);
    const removed = paths.filter((path) => !isSpared(path));
    removePaths(this.dir, removed);
  }

  /** Untracked paths, ignored or not, in submodules too. A folder with nothing tracked in it is named alone. */
  async untracked(): Promise<string[]> {
    const index = this.#readIndex();
    const seen = untrackedBeside(this.dir, index);
    if (seen) return seen;
    const each = ["submodule", "foreach", "--quiet", "--recursive", 'printf "%s/\\0" "$displaypath"'];
    const submodules = this.hasSubmodules ? (await this.git(each)).split("\0").filter(Boolean) : [];
    // Git lists no `.git` in a folder that holds tracked files.
    const paths = [...(index?.folders ?? [])]
      .map((folder) => `${folder}.git`)
      .filter((path) => existsSync(join(this.dir, path)));
    for (const folder of ["", ...submodules]) {
      const listed = await git(join(this.dir, folder), ["ls-files", "-z", "--others", "--directory"]);
      for (const path of listed.split("\0").filter(Boolean)) paths.push(folder + path);
    }
    return paths;
  }

  /** The files that are there, and whose edits git has been told to overlook. */
  async overlooked(): Promise<string[]> {
    if (this.#readIndex()) return [];
    const marked = (await this.list(["ls-files", "-v"])).filter((entry) => /^[a-zS]/.test(entry));
    return marked.map((entry) => entry.slice(2)).filter((path) => existsSync(join(this.dir, path)));
  }

  async stopOverlooking(paths: string[]): Promise<void> {
    for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"]) await this.updateIndex(flag, paths);
  }

  /** The paths that a git command prints. */
  async list([command = "", ...args]: string[]): Promise<string[]> {
    return (await this.git([command, "-z", ...args])).split("\0").filter(Boolean);
  }

  async updateIndex(flag: string, paths: string[]): Promise<void> {
    if (paths.length > 0) await this.git(["update-index", flag, "-z", "--stdin"], { input: `${paths.join("\0")}\0` });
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

function lineOf(file: string): string {
  return readFileSync(file, "utf8").trim();
}
