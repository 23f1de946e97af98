import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { asRunWideError, messageOf } from "../errors.ts";
import type { Repository } from "../git/repository.ts";
import type { Env } from "../process/environment.ts";
import type { Access, Place } from "../process/place.ts";
import type { Entry, HookFailure, Hooks } from "./hooks.ts";
import { undoHostLease, unsalvage } from "./host-lease.ts";
import { checkOut, copyIndex, restore } from "./own-index.ts";
import { fetchContents } from "./populate.ts";
import { backOnBranch, isDirty, keepEarlierTip, salvage, setAside } from "./salvage.ts";
import type { Sandbox } from "./sandbox/index.ts";
import { disarmNested } from "./sandbox/nested.ts";
import { handOverStash } from "./sandbox/stash.ts";
import { SlotFiles } from "./slot-files.ts";
import { retire } from "./slot-folder.ts";
import { type Lease, type SlotRecord, SlotState } from "./slot-record.ts";
import { SlotSetup, snapshotName } from "./slot-setup.ts";
import { discardThrowaways } from "./throwaway.ts";
import { removePaths } from "./untracked.ts";
import { Worktree, type WorktreeStatus } from "./worktree.ts";

export interface SlotSettings {
  repo: Repository;
  folder: string;
  hooks: Hooks;
  copy: string[];
  keep: string[];
  databasePerSlot?: boolean;
  env: Env;
  sandbox?: Sandbox;
  signal: AbortSignal;
  warn(message: string): void;
}

export interface Target {
  /** What to check out. With `branch`, where that starts if it does not exist yet. */
  commit: string;
  branch?: string;
  story?: string;
  salvageMessage?: string;
}

/** A permanent worktree at a stable path. A lease is: snapshot, checkout, setup, the work, restore. */
export class Slot implements Place {
  readonly dir: string;
  readonly #state: SlotState;
  readonly #files: SlotFiles;
  readonly #setup: SlotSetup;
  readonly #inTurn = pLimit(1);
  #tree: Worktree | undefined;
  #checkedOut = false;
  #isFinished = false;
  #inScratch = false;
  /** The commit that a lease without a branch has just been set up for, until anything runs here. */
  #untouchedAt: string | undefined;
  #loan: { run: string; holdsWork: boolean } | undefined;

  constructor(
    readonly number: number,
    readonly settings: SlotSettings,
  ) {
    this.dir = join(settings.folder, `slot-${number}`);
    this.#tree = Worktree.find(settings.repo, this.dir);
    this.#state = new SlotState(`${this.dir}.jsonl`);
    this.#files = new SlotFiles(this.dir, settings.keep, this.#record.litter);
    this.#setup = new SlotSetup(this, this.#state, this.#files);
  }

  get #record(): SlotRecord {
    return this.#state.record;
  }

  get tree(): Worktree {
    if (this.#tree === undefined) throw new Error(`${this.dir} was never entered`);
    return this.#tree;
  }

  get lastBranch(): string | undefined {
    return this.#record.lastBranch;
  }

  /** A hook or `workspace.copy` made it, so it is nobody's work, and is never committed. */
  readonly isSetupFile = (path: string): boolean => this.#files.isSetupFile(path);

  /** Of the setup files that an agent has written anew, those that `choose` gives are its work from now on. */
  async adoptRewritten(choose: (paths: string[]) => Promise<string[]>): Promise<void> {
    const { rewritten } = this.#files;
    if (rewritten.length > 0) this.#files.disown(await choose(rewritten));
  }

  get rewrittenSetupFiles(): string[] {
    return this.#files.rewritten;
  }

  trackedSetupFiles(): Promise<string[]> {
    return this.#files.tracked(this.tree);
  }

  get env(): Env {
    const { snapshot = "", story } = this.#record.lease ?? {};
    const lease = { ADSCAILE_SLOT: String(this.number), ADSCAILE_SNAPSHOT: snapshot };
    return { ...this.settings.env, ...lease, ...(story !== undefined && { ADSCAILE_STORY: story }) };
  }

  async confine(argv: string[], access?: Access): Promise<string[]> {
    const { branch, story } = this.#record.lease ?? {};
    this.#setup.noteUse();
    this.#untouchedAt = undefined;
    return this.settings.sandbox?.confine(argv, this.dir, access, { tree: this.tree, branch, story }) ?? argv;
  }

  /** Begins a lease. After a failed hook, call it again to go on from that hook. */
  async enter(target: Target): Promise<Entry> {
    if (this.#record.lease === undefined) this.#state.update({ lease: this.#newLease(target) });
    const isOld = this.#tree !== undefined;
    return this.#enter(target).catch(async (error: unknown) => {
      // What an earlier lease left here is not this story's trouble.
      if (!isOld || asRunWideError(error)) throw error;
      await this.#replace(error);
      return this.enter(target);
    });
  }

  /** The last step of `enter`. Call it to go on in spite of a failed `setup`. */
  async beginWork(): Promise<void> {
    this.#files.unhide();
    if (this.#record.lease?.branch === undefined) return;
    this.#state.updateLease({ holdsWork: true, tip: await this.settings.repo.resolve(this.tree.head) });
  }

  /** Makes `setup` due, whatever `setupWhenChanged` says. */
  forgetSetup(): void {
    this.#state.update({ setUpFor: undefined });
  }

  /** Runs something that repairs the workspace. The files that it makes count as provisioned, and are returned. */
  provisionBy<T>(action: () => Promise<T>): Promise<[result: T, made: string[]]> {
    return this.#setup.provisionBy(action);
  }

  /** After the tree has changed under a lease, as by a merge. Commit first: uncommitted changes are dropped. */
  async setUpAgain(): Promise<Entry> {
    return this.pristine(await this.settings.repo.resolve(this.tree.head), async () => ({ kind: "ready" }) as const);
  }

  /**
   * Runs something on a commit's own files, what the hooks make for that commit, and `workspace.keep`. Every other
   * file is hidden meanwhile, and `action` is told their names. Whatever it leaves is removed.
   */
  pristine<T>(commit: string, action: (hidden: string[]) => Promise<T>): Promise<T | HookFailure> {
    const files = this.#files;
    const run = async (): Promise<T | HookFailure> => {
      const hidden = this.#untouchedAt === commit ? [] : await this.#clear(commit, (strays) => files.hide(strays));
      try {
        const entry = await this.#setup.setUp(commit);
        return entry.kind === "ready" ? await action(hidden) : entry;
      } finally {
        await this.#clear(commit);
        files.unhide();
      }
    };
    return this.scratch(() => this.#inTurn(run));
  }

  /** Undoes every change to the tracked files. */
  async restoreTracked(commit: string, { isJustWritten = false } = {}): Promise<void> {
    await this.#reclaim();
    if (!isJustWritten) await restore(this.tree, commit, this.#files.index);
    await fetchContents(this.tree, this.settings.signal);
  }

  /** Runs something whose changes to the worktree and the branch are not wanted: a check, a reviewer. It nests. */
  async scratch<T>(action: () => Promise<T>): Promise<T> {
    if (this.#inScratch) return action();
    const { branch, holdsWork } = this.#record.lease ?? {};
    const before = await this.settings.repo.resolve(this.tree.head);
    this.#state.updateLease({ holdsWork: false });
    this.#inScratch = true;
    try {
      return await action();
    } finally {
      this.#inScratch = false;
      await this.#reclaim();
      const status = await this.tree.status(this.isSetupFile);
      if (status.head !== before) await setAside(this.tree, status, this.isSetupFile);
      if (status.head !== before || isDirty(status, this.isSetupFile)) {
        await checkOut(this.tree, [...(branch ? ["-B", branch] : ["--detach"]), before], this.#files.index);
        await this.tree.removeUntrackedBut(this.isSetupFile);
      }
      this.#state.updateLease({ holdsWork });
    }
  }

  /** Runs something on another commit, and comes back. The branch does not move, even if the runner dies meanwhile. */
  async visit<T>(commit: string, action: () => Promise<T>): Promise<T> {
    const { repo, signal } = this.settings;
    const [branch, home] = [this.#record.lease?.branch, await repo.resolve(this.tree.head)];
    const goTo = async (...what: string[]): Promise<void> => {
      await this.#reclaim();
      await repo.inTurn(() => this.tree.git(["checkout", "--quiet", "--force", ...what, "--"]));
      await fetchContents(this.tree, signal);
    };
    const setUpFor = this.#record.setUpFor;
    const result = await this.scratch(async () => {
      await goTo("--detach", commit);
      return action().finally(() => goTo(...(branch === undefined ? ["--detach", home] : [branch])));
    });
    if (this.#record.setUpFor !== setUpFor) await this.setUpAgain();
    return result;
  }

  async keepTip(): Promise<void> {
    const { branch, tip, holdsWork } = this.#record.lease ?? {};
    if (!branch || !tip || !holdsWork) return;
    this.tree.removeLocks(branch);
    this.#state.updateLease({ tip: await keepEarlierTip(this, branch, tip) });
  }

  /** The worktree's status, with HEAD back on the lease's branch wherever an agent has left it. */
  async statusOnBranch(): Promise<WorktreeStatus> {
    const branch = this.#record.lease?.branch;
    await this.#reclaim();
    await this.keepTip();
    await this.tree.standOnCommit(branch);
    const [marked, seen] = await Promise.all([this.tree.overlooked(), this.tree.status(this.isSetupFile)]);
    await this.tree.stopOverlooking(marked);
    const status = marked.length > 0 ? await this.tree.status(this.isSetupFile) : seen;
    return branch === undefined || status.branch === branch ? status : backOnBranch(this, branch, status);
  }

  /** Says that the work is all committed, so that there is nothing to look for when the lease ends. */
  finish(): void {
    this.#isFinished = true;
  }

  get isWithHost(): boolean {
    return this.#loan !== undefined;
  }

  /** Keeps the lease open past this process, for a host agent to work here. The next `recover` ends it. */
  leaveToHost(run: string, { readOnly }: { readOnly: boolean }): void {
    const writes = !readOnly && this.#record.lease?.holdsWork === true;
    this.#loan = { run, holdsWork: writes || this.#loan?.holdsWork === true };
  }

  /** What a host agent has left uncommitted since this commit becomes so again, as after any agent's call. */
  async takeBackWork(since: string): Promise<void> {
    if (!this.#record.lease?.holdsWork) return;
    await unsalvage(this, this.#record.lease, since);
    this.#state.updateLease({ tip: await this.settings.repo.resolve(this.tree.head) });
  }

  /** Ends the lease, losing nothing. A slot that cannot be put right is set aside, and a new one takes its place. */
  async leave(): Promise<void> {
    await this.#leave().catch((error: unknown) => this.#replace(error));
  }

  /** Once a run, before the first lease: puts away whatever a crash or a person has left here. */
  async recover(): Promise<void> {
    await this.#recover().catch((error: unknown) => this.#replace(error));
  }

  async #enter(target: Target): Promise<Entry> {
    const { repo } = this.settings;
    if (this.#tree === undefined) {
      await this.#retire("git no longer knows it");
      this.#tree = await Worktree.create(repo, this.dir, target.commit);
      // Its files are all as git wrote them.
      copyIndex(this.#tree.indexFile, this.#files.index);
    }
    const provision = await this.#setup.provision();
    if (provision.kind !== "ready") return provision;
    await this.#setup.snapshot();
    const isBare = !this.#checkedOut && (await this.#checkOut(target));

    const head = await repo.resolve(this.tree.head);
    await (isBare ? this.restoreTracked(head, { isJustWritten: true }) : this.#clear(head));
    const entry = await this.#setup.setUp(head, { copyAgain: true });
    if (entry.kind !== "ready") return entry;
    await this.beginWork();
    if (target.branch === undefined) this.#untouchedAt = head;
    return entry;
  }

  /** Leaves the commit's own files, the setup files and the kept ones. Gives the strays that it has taken away. */
  async #clear(
    commit: string,
    takeAway = (strays: string[]): void => removePaths(this.dir, strays),
  ): Promise<string[]> {
    await this.restoreTracked(commit);
    const strays = await this.#files.strays(this.tree);
    takeAway(strays);
    if (this.#files.distrustIndexAfter(strays)) await this.restoreTracked(commit);
    return strays;
  }

  /** True if it is certain that the slot holds the commit's files and no stray. */
  async #checkOut({ commit, branch }: Target): Promise<boolean> {
    const { repo } = this.settings;
    const exists = branch !== undefined && (await repo.tipOf(branch)) !== undefined;
    const what = branch === undefined ? ["--detach", commit] : exists ? [branch] : ["--no-track", "-b", branch, commit];
    this.tree.forgetOperations();
    await this.#reclaim();
    await checkOut(this.tree, what, this.#files.index);
    const untracked = await this.tree.untracked();
    const found = this.#files.straysAmong(untracked);
    this.#files.distrustIndexAfter(found);
    // Another tree may uncover files that the last one's rules ignored.
    if (untracked.length > 0) await this.tree.removeUntrackedBut(this.isSetupFile);
    const strays = this.#files.straysAmong(found);
    // A story that goes on in its slot gets its ignored files back, and one of them may be source.
    if (exists && branch === this.lastBranch) this.#files.hide(strays);
    else this.#files.dropHidden();
    this.#checkedOut = true;
    return found.length === 0 && !this.tree.hasSubmodules;
  }

  async #leave(): Promise<void> {
    const { lease } = this.#record;
    if (lease === undefined) return;
    if (this.#loan !== undefined) {
      const { run, holdsWork } = this.#loan;
      if (!holdsWork && lease.branch !== undefined) await this.tree.detach(lease.branch);
      const commit = await this.settings.repo.resolve(this.tree.head);
      return this.#state.updateLease({ holdsWork, loan: { run, commit } });
    }
    if (this.#tree !== undefined) {
      if (lease.holdsWork && !this.#isFinished) await salvage(this, lease.salvageMessage);
      if (lease.holdsWork && !this.#isFinished && lease.story) await this.#files.keepStrays(this.tree, lease.story);
      this.#state.updateLease({ holdsWork: false });
      if (lease.branch !== undefined && this.#isFinished) await this.tree.detach(lease.branch);
      else if (lease.branch !== undefined) await this.tree.git(["checkout", "--quiet", "--force", "--detach"]);
      await this.#setup.forgetIfStale();
      await this.#setup.restore();
    }
    // Not on recovery: a host agent may still be at work in one.
    if (this.#checkedOut) await discardThrowaways(this);
    const stashed = this.settings.sandbox && (await handOverStash(this.settings.repo, this.dir));
    if (stashed) this.settings.warn(stashed);
    [this.#checkedOut, this.#isFinished] = [false, false];
    this.#state.update({ lease: undefined, lastBranch: lease.branch ?? this.lastBranch });
  }

  async #recover(): Promise<void> {
    const { lease } = this.#record;
    if (this.#tree === undefined) return this.#replace(new Error("git no longer knows it"));
    await this.#reclaim();
    if (await this.tree.standOnCommit()) this.#state.updateLease({ holdsWork: false });
    if (lease !== undefined) await undoHostLease(this, lease);
    this.#state.updateLease({ loan: undefined });
    if (!this.#record.lease?.holdsWork) {
      const status = await this.tree.status(this.isSetupFile);
      if (isDirty(status, this.isSetupFile)) {
        const ref = await setAside(this.tree, status, this.isSetupFile);
        this.settings.warn(`${this.dir} held changes that belong to no story. They are kept as ${ref}.`);
      } else if (status.branch !== undefined) await this.tree.detach(status.branch);
    }
    await this.#leave();
  }

  /** Ends the lease by giving the slot up. The next lease makes a new one at the same path. */
  async #replace(cause: unknown): Promise<void> {
    if (asRunWideError(cause)) throw cause;
    const { branch, tip } = this.#record.lease ?? {};
    if (branch && tip) await keepEarlierTip(this, branch, tip);
    if (existsSync(this.dir)) await this.#setup.restore();
    await this.#retire(messageOf(cause));
    [this.#tree, this.#checkedOut, this.#isFinished, this.#loan] = [undefined, false, false, undefined];
    this.#state.update({ lease: undefined, lastBranch: undefined });
  }

  async #retire(why: string): Promise<void> {
    const folder = await retire(this.settings.repo, this.dir);
    if (folder) this.settings.warn(`${this.dir} is replaced by a new slot (${why}). Its files are kept in ${folder}.`);
    this.#state.update({ provisioned: undefined, setUpFor: undefined, litter: undefined });
    this.#files.forget();
  }

  #newLease({ story, branch, salvageMessage = "Unfinished work" }: Target): Lease {
    return { snapshot: snapshotName(this.number), mustRestore: false, story, branch, salvageMessage, holdsWork: false };
  }

  /** Between a command that is not ours, or a checkout of what it committed, and our own git. */
  async #reclaim(): Promise<void> {
    this.#untouchedAt = undefined;
    const kept = this.tree.relink();
    if (kept) this.settings.warn(`A new repository was made in place of ${this.dir}'s. It is kept in ${kept}.`);
    this.tree.removeLocks(this.#record.lease?.branch);
    if (this.settings.sandbox) await disarmNested(this.tree);
  }
}
