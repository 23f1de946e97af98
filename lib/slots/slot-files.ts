import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { writeAtomically } from "../process/files.ts";
import { digest, safeName } from "../text.ts";
import { keptMatcher, packagesIn } from "./kept.ts";
import { copyPaths, memberOf, movePaths, pathsBelow, removePaths, stampOf } from "./untracked.ts";
import type { Worktree } from "./worktree.ts";

const KEPT_BYTES = 10 * 2 ** 20;

const stamps = z.record(z.string(), z.string());

/**
 * Tells a slot's untracked files apart. Setup files were made by a hook or by `workspace.copy`. Kept ones match
 * `workspace.keep`. All others are strays, which no check may see.
 */
export class SlotFiles {
  readonly #folder: string;
  readonly #isKept: (path: string) => boolean;
  /** The setup files, each with its stamp as the hooks left it. */
  #stamps: Record<string, string> = {};
  #isListed: (path: string) => boolean = () => false;

  /** `known` are the setup files that the slot's record names, which is all that format 1 stored. */
  constructor(
    readonly dir: string,
    keep: string[],
    known: string[] = [],
  ) {
    this.#folder = `${dir}.files`;
    this.#isKept = keptMatcher(dir, keep);
    try {
      this.#use(stamps.parse(JSON.parse(readFileSync(join(this.#folder, "setup.json"), "utf8"))));
    } catch {
      this.#isListed = memberOf(known, () => true);
    }
  }

  /** Git names a repository that a hook has cloned by its folder alone. */
  isSetupFile(path: string): boolean {
    const own = `${path.replace(/\/$/, "")}/.git`;
    return [path, own, `${own}/HEAD`].some(this.#isListed);
  }

  /** `provision` runs only once, so its files are copied here, and put back from here. */
  get #provisioned(): string {
    return join(this.#folder, "provisioned");
  }

  get #hidden(): string {
    return join(this.#folder, "hidden");
  }

  /** The runner's own index. It lies out of an agent's reach, so nobody can tell it to overlook a file. */
  get index(): string {
    return join(this.#folder, "index");
  }

  /** Git has written the tracked files by the rules of any stray `.gitattributes`. Without the index it writes them anew. */
  distrustIndexAfter(strays: string[]): boolean {
    const hasRules = strays.some((path) => basename(path) === ".gitattributes");
    if (hasRules) rmSync(this.index, { force: true });
    return hasRules;
  }

  /** False for a slot of which we do not know which files are whose. */
  get isKnown(): boolean {
    return existsSync(join(this.#folder, "setup.json"));
  }

  /** Every setup file is as the hooks left it. A kept one need only be there, with the same packages. */
  get isIntact(): boolean {
    return this.isKnown && Object.entries(this.#stamps).every(([path, stamp]) => this.#stamp(path) === stamp);
  }

  get hasSetupFiles(): boolean {
    return Object.keys(this.#stamps).length > 0;
  }

  /** The setup files that somebody has written since the hooks did. */
  get rewritten(): string[] {
    const isRewritten = (path: string): boolean => ![undefined, this.#stamps[path]].includes(this.#stamp(path));
    return Object.keys(this.#stamps).filter((path) => !this.#isKept(path) && isRewritten(path));
  }

  /** The setup files that are as the hooks left them, and that somebody has added to git. */
  async tracked(tree: Worktree): Promise<string[]> {
    if (!this.hasSetupFiles) return [];
    const paths = (await tree.git(["ls-files", "-z"])).split("\0");
    return paths.filter(
      (path) => Object.hasOwn(this.#stamps, path) && !this.#isKept(path) && this.#stamp(path) === this.#stamps[path],
    );
  }

  /** These are setup files no more. */
  disown(paths: string[]): void {
    this.#save(Object.fromEntries(Object.entries(this.#stamps).filter(([path]) => !paths.includes(path))));
  }

  async strays(tree: Worktree): Promise<string[]> {
    return this.straysAmong(await tree.untracked());
  }

  /** Of these untracked paths, and of all below them. */
  straysAmong(paths: string[]): string[] {
    const all = paths.flatMap((path) => pathsBelow(this.dir, path, this.#isKept));
    return all.filter((path) => !this.#isListed(path) && !this.#isKept(path));
  }

  /** Runs something, and gives the untracked paths that it made or changed. */
  async madeBy<T>(tree: Worktree, action: () => Promise<T>): Promise<[result: T, made: string[]]> {
    const before = this.#stampsOf(await this.untracked(tree));
    const result = await action();
    return [result, (await this.untracked(tree)).filter((path) => before[path] !== this.#stamp(path))];
  }

  note(setupFiles: string[]): void {
    this.#save({ ...this.#stamps, ...this.#stampsOf(setupFiles) });
  }

  /** Call it when there are no strays: every untracked file is then a setup file. */
  async noteAll(tree: Worktree): Promise<void> {
    this.#save(this.#stampsOf(await this.untracked(tree)));
  }

  /** Stores copies of these files, so that they outlast every cleaning. Gives the kept ones, which need no copy. */
  provide(paths: string[]): string[] {
    const copied = paths.filter((path) => !this.#isKept(path));
    copyPaths(this.dir, this.#provisioned, copied);
    this.note(paths);
    return paths.filter(this.#isKept);
  }

  /** Call it when there are no strays. It takes the setup files back to what `provision` left, but for `spared`. */
  reset(spared: string[]): void {
    const provided = new Set(pathsBelow(this.#provisioned, ""));
    const isSpared = memberOf(spared, () => false);
    const isAsProvided = (path: string): boolean => provided.has(path) && isCopy(this.#provisioned, this.dir, path);
    const stale = Object.keys(this.#stamps).filter((path) => !isSpared(path) && !this.#isKept(path));
    // A folder that was empty may hold kept files by now.
    const removed = stale.filter((path) => !isAsProvided(path) && pathsBelow(this.dir, path, this.#isKept)[0] === path);
    removePaths(this.dir, removed);
    const missing = [...provided].filter((path) => stampOf(this.dir, path) === undefined);
    copyPaths(this.#provisioned, this.dir, missing);
  }

  hide(strays: string[]): void {
    for (const path of strays) rmSync(join(this.#hidden, path), { recursive: true, force: true });
    movePaths(this.dir, this.#hidden, strays);
  }

  /** Puts back what was hidden, also by a runner that died. A file that has been made in its place stays. */
  unhide(): void {
    for (const path of pathsBelow(this.#hidden, "").filter((one) => stampOf(this.dir, one) === undefined)) {
      try {
        movePaths(this.#hidden, this.dir, [path]);
      } catch {
        // A file now stands where its folder was.
      }
    }
    this.dropHidden();
  }

  dropHidden(): void {
    rmSync(this.#hidden, { recursive: true, force: true });
  }

  /** An unfinished story's ignored files may be source, and the next story removes them. Bulk is build output. */
  async keepStrays(tree: Worktree, story: string): Promise<void> {
    const files = (await this.strays(tree)).filter((path) => !path.endsWith("/"));
    const bytes = files.reduce((sum, path) => sum + Bun.file(join(this.dir, path)).size, 0);
    if (bytes <= KEPT_BYTES) copyPaths(this.dir, join(dirname(this.dir), "kept", `ignored-${safeName(story)}`), files);
  }

  /** For a slot that is made or provisioned anew. */
  forget(): void {
    rmSync(this.#folder, { recursive: true, force: true });
    this.#save({});
  }

  async untracked(tree: Worktree): Promise<string[]> {
    return (await tree.untracked()).flatMap((path) => pathsBelow(this.dir, path, this.#isKept));
  }

  #stamp(path: string): string | undefined {
    const stamp = stampOf(this.dir, path);
    return stamp && this.#isKept(path) ? `kept ${digest(packagesIn(join(this.dir, path)))}` : stamp;
  }

  #stampsOf(paths: string[]): Record<string, string> {
    return Object.fromEntries(paths.map((path) => [path, this.#stamp(path) ?? ""]));
  }

  #save(all: Record<string, string>): void {
    if (!this.isKnown || !Bun.deepEquals(all, this.#stamps)) {
      writeAtomically(join(this.#folder, "setup.json"), JSON.stringify(all));
    }
    this.#use(all);
  }

  #use(all: Record<string, string>): void {
    this.#stamps = all;
    this.#isListed = memberOf(Object.keys(all), this.#isKept);
  }
}

function isCopy(from: string, to: string, path: string): boolean {
  const [original, copy] = [Bun.file(join(from, path)), Bun.file(join(to, path))];
  return !path.endsWith("/") && original.size === copy.size && original.lastModified === copy.lastModified;
}
