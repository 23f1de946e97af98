import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { isFile } from "../process/files.ts";
import { digest, listed } from "../text.ts";
import { type Entry, hookPause, runHook } from "./hooks.ts";
import { populateWorktree } from "./populate.ts";
import type { Slot } from "./slot.ts";
import type { SlotFiles } from "./slot-files.ts";
import type { SlotState } from "./slot-record.ts";
import { memberOf } from "./untracked.ts";

const READY: Entry = { kind: "ready" };

export function snapshotName(slot: number): string {
  return `adscaile-${slot}-${Date.now().toString(36)}`;
}

/** Runs a slot's hooks when they are due, and notes which files they make. */
export class SlotSetup {
  /** A command has run since the snapshot, and may have changed the database. */
  #isUsed = false;
  /** The setup hook has run since the snapshot. */
  #hasRun = false;
  #hasWarned = false;

  constructor(
    readonly slot: Slot,
    readonly state: SlotState,
    readonly files: SlotFiles,
  ) {}

  noteUse(): void {
    this.#isUsed = true;
  }

  /** Once for a slot, and again if a dependency folder that it made has been deleted. */
  async provision(): Promise<Entry> {
    const { dir, tree, settings } = this.slot;
    if (!this.files.isKnown) await this.#adoptOlderSlot();
    if (this.state.record.provisioned?.every((path) => existsSync(join(dir, path)))) return READY;
    if (settings.hooks.provision === undefined) return this.#provisioned([]);

    await populateWorktree(tree, settings.copy, settings.signal);
    const [entry, made] = await this.files.madeBy(tree, () => runHook(this.slot, "provision"));
    const kept = this.files.provide(made);
    return entry.kind === "ready" ? this.#provisioned(kept) : entry;
  }

  async provisionBy<T>(action: () => Promise<T>): Promise<[result: T, made: string[]]> {
    const [result, made] = await this.files.madeBy(this.slot.tree, action);
    this.files.provide(made);
    return [result, made];
  }

  async snapshot(): Promise<void> {
    const { dir, tree, settings } = this.slot;
    if (this.state.record.lease?.mustRestore || !(settings.hooks.snapshot || settings.hooks.restore)) return;
    const [entry, snapshotFiles] = await this.files.madeBy(tree, () => runHook(this.slot, "snapshot"));
    this.files.note(snapshotFiles);
    if (entry.kind !== "ready") throw hookPause(entry, dir);
    this.state.updateLease({ mustRestore: true, snapshotFiles });
    [this.#isUsed, this.#hasRun] = [false, false];
  }

  async restore(): Promise<void> {
    if (!this.state.record.lease?.mustRestore) return;
    const entry = await runHook(this.slot, "restore");
    if (entry.kind !== "ready") throw hookPause(entry, this.slot.dir);
    this.state.updateLease({ mustRestore: false, snapshot: snapshotName(this.slot.number) });
  }

  /** Makes the setup files, and the database, what the hooks make for this commit. The slot must hold no strays. */
  async setUp(commit: string, { copyAgain = false } = {}): Promise<Entry> {
    const { tree, settings } = this.slot;
    const { hooks, copy, repo, signal } = settings;
    const isStale = this.state.record.setUpFor !== (await this.#keyOf(commit)) || !this.files.isIntact;
    const mustRestore = hooks.restore !== undefined && (this.#isUsed || (this.#hasRun && isStale));
    const isDue = isStale || mustRestore;
    if (!isDue && !copyAgain) return READY;

    if (isDue) {
      this.state.update({ setUpFor: undefined });
      if (mustRestore) await this.restore();
      const provision = await this.provision();
      if (provision.kind !== "ready") return provision;
      await this.snapshot();
      this.files.reset(this.state.record.lease?.snapshotFiles ?? []);
    }
    if (hooks.setup || copy.length > 0 || repo.settings.has("core.hookspath") || this.files.hasSetupFiles) {
      // A file that was a setup file may be tracked in this commit.
      await this.slot.restoreTracked(commit);
      await populateWorktree(tree, copy, signal);
      const entry = isDue ? await runHook(this.slot, "setup") : READY;
      if (isDue && hooks.setup) await this.#warnOfTrackedEdits();
      await this.slot.restoreTracked(commit);
      await this.files.noteAll(tree);
      this.#hasRun ||= isDue;
      if (entry.kind !== "ready") return entry;
    }
    this.state.update({ setUpFor: await this.#keyOf(commit), litter: undefined });
    return READY;
  }

  /** At the end of a lease: an agent that changed what `setup` depends on has likely installed by it too. */
  async forgetIfStale(): Promise<void> {
    const { tree, settings } = this.slot;
    const key = await this.#keyOf(await settings.repo.resolve(tree.head));
    if (this.state.record.setUpFor !== key) this.state.update({ setUpFor: undefined });
  }

  /** Once for a slot in a run. */
  async #warnOfTrackedEdits(): Promise<void> {
    const changed = this.#hasWarned ? [] : (await this.slot.tree.status(() => true)).changed;
    if (changed.length === 0) return;
    this.#hasWarned = true;
    this.slot.settings.warn(
      `The setup hook leaves ${listed(changed)} changed, and edits to tracked files are undone. If the checks need them, have the hook write to an ignored file.`,
    );
  }

  /** What the setup depends on: the files that config names, or else this tree in this lease. */
  async #keyOf(commit: string): Promise<string> {
    const { hooks, repo } = this.slot.settings;
    if (hooks.setup === undefined || hooks.setupWhenChanged === undefined) {
      return digest([this.state.record.lease?.snapshot, hooks.setup && (await repo.treeOf(commit))]);
    }
    const everyNamed = async (name: string): Promise<string> => {
      const entries = (await repo.git(["ls-tree", "-r", "-z", commit])).split("\0");
      return entries.filter((entry) => entry.endsWith(`/${name}`) || entry.endsWith(`\t${name}`)).join();
    };
    const ids = hooks.setupWhenChanged.map((path) =>
      path.startsWith("**/") ? everyNamed(path.slice(3)) : repo.find(`${commit}:${posix.normalize(path)}`),
    );
    return digest([hooks.setup, await Promise.all(ids)]);
  }

  #provisioned(kept: string[]): Entry {
    this.state.update({ provisioned: kept, setUpFor: undefined });
    return READY;
  }

  /**
   * Format 1 did not note which ignored files `provision` made, and that hook may not bear a second run. They are the
   * ones that are older than the slot's first checkout, which the reflog dates.
   */
  async #adoptOlderSlot(): Promise<void> {
    const { dir, tree, settings } = this.slot;
    if (this.state.record.provisioned === undefined) return this.files.note([]);
    const log = join(tree.admin, "logs/HEAD");
    const checkout = isFile(log) ? readFileSync(log, "utf8").match(/> (\d+) [+-]\d{4}\tcheckout: /)?.[1] : undefined;
    const isOlder = (path: string): boolean =>
      lstatSync(join(dir, path)).birthtimeMs < (Number(checkout ?? Infinity) + 1) * 1000;
    const isListed = memberOf(this.state.record.provisioned, () => true);
    const all = settings.hooks.provision ? await this.files.untracked(tree) : [];
    const made = all.filter((path) => isListed(path) || isOlder(path));
    this.#provisioned(this.files.provide(made));
  }
}
