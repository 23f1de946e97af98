import { join } from "node:path";
import type { Env } from "./environment.ts";
import { fetchContents, furnish } from "./furnish.ts";
import { type Entry, type Hooks, hookPause, isSetUp, runHook, setUpKey } from "./hooks.ts";
import { undoLoan, unsalvage } from "./loan.ts";
import type { Access, Place } from "./place.ts";
import type { Repository } from "./repository.ts";
import { backOnBranch, isDirty, salvage, setAside } from "./salvage.ts";
import type { Sandbox } from "./sandbox/index.ts";
import { disarmNested } from "./sandbox/nested.ts";
import { type Lease, type SlotRecord, SlotState } from "./slot-record.ts";
import { Worktree, type WorktreeStatus } from "./worktree.ts";

export interface SlotSettings {
  repo: Repository;
  folder: string;
  hooks: Hooks;
  copy: string[];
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
  #tree: Worktree | undefined;
  #checkedOut = false;
  /** We left it with nothing but this tree's files in it, and ignored ones. */
  #bareAt: string | undefined;
  #isFinished = false;
  #inScratch = false;
  #loan: { run: string; holdsWork: boolean } | undefined;

  constructor(
    readonly number: number,
    readonly settings: SlotSettings,
  ) {
    this.dir = join(settings.folder, `slot-${number}`);
    this.#tree = Worktree.find(settings.repo, this.dir);
    this.#state = new SlotState(`${this.dir}.jsonl`);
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

  get litter(): string[] {
    return this.#record.litter ?? [];
  }

  get env(): Env {
    const { snapshot = "", story } = this.#record.lease ?? {};
    const lease = { ADSCAILE_SLOT: String(this.number), ADSCAILE_SNAPSHOT: snapshot };
    return { ...this.settings.env, ...lease, ...(story !== undefined && { ADSCAILE_STORY: story }) };
  }

  async confine(argv: string[], access?: Access): Promise<string[]> {
    const { branch, story } = this.#record.lease ?? {};
    return this.settings.sandbox?.confine(argv, this.dir, access, { tree: this.tree, branch, story }) ?? argv;
  }

  /** Begins a lease. After a failed hook, call it again to go on from that hook. */
  async enter(target: Target): Promise<Entry> {
    const { repo, hooks, copy, signal } = this.settings;
    if (this.#tree === undefined) {
      this.#state.update({ provisioned: undefined });
      this.#tree = await Worktree.create(repo, this.dir, target.commit);
    }
    if (this.#record.lease === undefined) this.#state.update({ lease: this.#newLease(target) });

    if (this.#record.provisioned === undefined) {
      if (hooks.provision) await furnish(this.tree, copy, signal);
      const provision = await runHook(this, "provision");
      if (provision.kind !== "ready") return provision;
      this.#state.update({ provisioned: hooks.provision ? (await this.tree.status()).untracked : [] });
    }
    if (!this.#record.lease?.mustRestore) {
      const snapshot = await runHook(this, "snapshot");
      if (snapshot.kind !== "ready") throw hookPause(snapshot, this.dir);
      if (hooks.snapshot || hooks.restore) this.#state.updateLease({ mustRestore: true });
    }
    if (!this.#checkedOut) await this.#checkOut(target);
    return this.#setUp();
  }

  /** After the tree has changed under a lease, as by a merge. Commit first: uncommitted changes are dropped. */
  async setUpAgain(): Promise<Entry> {
    this.#state.updateLease({ holdsWork: false });
    await this.#disarm();
    await furnish(this.tree, this.settings.copy, this.settings.signal);
    return this.#setUp();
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
      this.tree.removeLocks(branch);
      await this.#disarm();
      const status = await this.tree.status();
      if (status.head !== before) await setAside(this.tree, status, this.litter);
      if (status.head !== before || isDirty(status, this.litter)) {
        await this.tree.git(["checkout", "--quiet", "--force", ...(branch ? ["-B", branch] : ["--detach"]), before]);
        await this.tree.removeUntrackedBut(this.litter);
      }
      this.#state.updateLease({ holdsWork });
    }
  }

  /** Runs something on another commit, and comes back. The branch does not move, even if the runner dies meanwhile. */
  visit<T>(commit: string, action: () => Promise<T>): Promise<T> {
    const { repo, signal } = this.settings;
    const branch = this.#record.lease?.branch;
    const goTo = async (...what: string[]): Promise<void> => {
      this.tree.removeLocks(branch);
      await repo.inTurn(() => this.tree.git(["checkout", "--quiet", "--force", ...what, "--"]));
      await fetchContents(this.tree, signal);
    };
    return this.scratch(async () => {
      const home = branch === undefined ? ["--detach", (await this.tree.status()).head] : [branch];
      await goTo("--detach", commit);
      return action().finally(() => goTo(...home));
    });
  }

  /** The worktree's status, with HEAD back on the lease's branch wherever an agent has left it. */
  async statusOnBranch(): Promise<WorktreeStatus> {
    const branch = this.#record.lease?.branch;
    this.tree.removeLocks(branch);
    await this.#disarm();
    const status = await this.tree.status();
    return branch === undefined || status.branch === branch ? status : backOnBranch(this, branch, status);
  }

  /** Says that the work is all committed, so that there is nothing to look for when the lease ends. */
  finish(): void {
    this.#isFinished = true;
  }

  get isLent(): boolean {
    return this.#loan !== undefined;
  }

  /** Keeps the lease open past this process, for a host agent to work here. The next `recover` ends it. */
  lend(run: string, { readOnly }: { readOnly: boolean }): void {
    const writes = !readOnly && this.#record.lease?.holdsWork === true;
    this.#loan = { run, holdsWork: writes || this.#loan?.holdsWork === true };
  }

  /** What a host agent has left uncommitted since this commit becomes so again, as after any agent's call. */
  async takeBackWork(since: string): Promise<void> {
    if (this.#record.lease?.holdsWork) await unsalvage(this, this.#record.lease, since);
  }

  /** Ends the lease, losing nothing. It also ends a lease that a crash left open. */
  async leave(): Promise<void> {
    const { lease } = this.#record;
    if (lease === undefined) return;
    if (this.#loan !== undefined) {
      const { run, holdsWork } = this.#loan;
      if (!holdsWork && lease.branch !== undefined) await this.tree.detach(lease.branch);
      const commit = await this.settings.repo.resolve(this.tree.head);
      return this.#state.updateLease({ holdsWork, loan: { run, commit } });
    }
    this.#checkedOut = false;
    if (this.#tree !== undefined) {
      if (lease.holdsWork && !this.#isFinished) await salvage(this, lease.salvageMessage);
      this.#state.updateLease({ holdsWork: false });
      if (lease.branch !== undefined && this.#isFinished) await this.tree.detach(lease.branch);
      else if (lease.branch !== undefined) await this.tree.git(["checkout", "--quiet", "--force", "--detach"]);
      if (this.#record.setUpFor !== (await setUpKey(this))) this.#state.update({ setUpFor: undefined });
      const isBare = this.#isFinished && this.litter.length === 0 && !lease.mustRestore;
      this.#bareAt = isBare ? await this.settings.repo.treeOf(this.tree.head) : undefined;
      this.#isFinished = false;
      const restore = lease.mustRestore ? await runHook(this, "restore") : undefined;
      if (restore?.kind === "hook-failed") throw hookPause(restore, this.dir);
    }
    this.#state.update({ lease: undefined, lastBranch: lease.branch ?? this.lastBranch });
  }

  /** Once a run, before the first lease: puts away whatever a crash or a person has left here. */
  async recover(): Promise<void> {
    const { lease } = this.#record;
    if (this.#tree !== undefined) this.tree.removeLocks(lease?.branch);
    await this.#disarm();
    if (this.#tree !== undefined && (await this.tree.standOnCommit())) this.#state.updateLease({ holdsWork: false });
    if (this.#tree !== undefined && lease !== undefined) await undoLoan(this, lease);
    this.#state.updateLease({ loan: undefined });
    if (this.#tree !== undefined && !this.#record.lease?.holdsWork) {
      const status = await this.tree.status();
      if (isDirty(status, this.litter)) {
        const ref = await setAside(this.tree, status, this.litter);
        this.settings.warn(`${this.dir} held changes that belong to no story. They are kept as ${ref}.`);
      }
    }
    await this.leave();
  }

  #newLease({ story, branch, salvageMessage = "Unfinished work" }: Target): Lease {
    const snapshot = `adscaile-${this.number}-${Date.now().toString(36)}`;
    return { snapshot, mustRestore: false, story, branch, salvageMessage, holdsWork: false };
  }

  async #checkOut({ commit, branch }: Target): Promise<void> {
    const { repo, copy, signal } = this.settings;
    const exists = branch !== undefined && (await repo.tipOf(branch)) !== undefined;
    const what = branch === undefined ? ["--detach", commit] : exists ? [branch] : ["--no-track", "-b", branch, commit];
    this.tree.removeLocks(branch);
    this.tree.forgetOperations();
    await repo.inTurn(() => this.tree.git(["checkout", "--quiet", "--force", ...what, "--"]));
    const spared = [...(this.#record.provisioned ?? []), ...((await isSetUp(this, this.#record)) ? this.litter : [])];
    // Another tree may uncover files that this one's rules ignored.
    if (this.#bareAt !== (await repo.treeOf(this.tree.head))) await this.tree.removeUntrackedBut(spared);
    this.#bareAt = undefined;
    await this.#disarm();
    await furnish(this.tree, copy, signal);
    this.#checkedOut = true;
  }

  async #setUp(): Promise<Entry> {
    const { hooks, copy, repo } = this.settings;
    if (!(await isSetUp(this, this.#record))) {
      this.#state.update({ setUpFor: undefined });
      const setup = await runHook(this, "setup");
      if (setup.kind !== "ready") return setup;
      this.#state.update({ setUpFor: await setUpKey(this) });
    }
    // What the setup has made or changed must not pass for an agent's work.
    const mayHaveLitter = hooks.setup || hooks.provision || copy.length > 0 || repo.settings.has("core.hookspath");
    const status = mayHaveLitter ? await this.tree.status() : undefined;
    if (status?.changed.length) await this.tree.git(["reset", "--quiet", "--hard"]);
    if (status) this.#state.update({ litter: status.untracked });
    if (this.#record.lease?.branch !== undefined) this.#state.updateLease({ holdsWork: true });
    return { kind: "ready" };
  }

  /** Between a sandboxed command, or a checkout of what it committed, and our own git. */
  async #disarm(): Promise<void> {
    if (this.settings.sandbox && this.#tree) await disarmNested(this.#tree);
  }
}
