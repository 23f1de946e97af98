import { posix } from "node:path";
import { Paused } from "../errors.ts";
import { cutMiddle, digest } from "../text.ts";
import { type ProcessResult, runProcess, shellLine } from "./process.ts";
import type { Slot } from "./slot.ts";
import type { SlotRecord } from "./slot-record.ts";

type HookName = "provision" | "snapshot" | "setup" | "restore";

export type Hooks = Partial<Record<HookName, string>> & { timeout: number; setupWhenChanged?: string[] };

export type Entry = { kind: "ready" } | { kind: "hook-failed"; hook: HookName; line: string; result: ProcessResult };

/** Hooks are the user's own lines, and run outside the sandbox. */
export async function runHook({ settings, dir, env }: Slot, hook: HookName): Promise<Entry> {
  const { hooks, signal } = settings;
  const line = hooks[hook];
  if (line === undefined) return { kind: "ready" };
  // A run that is stopping still puts the database back.
  const options = { cwd: dir, env, timeout: hooks.timeout, ...(hook !== "restore" && { signal }) };
  const result = await runProcess(shellLine(line), options);
  return result.ok ? { kind: "ready" } : { kind: "hook-failed", hook, line, result };
}

export function hookPause({ hook, result }: Extract<Entry, { kind: "hook-failed" }>, dir: string): Paused {
  const output = cutMiddle(result.output.trim(), 2000);
  return new Paused(`The ${hook} hook ${result.ending} in ${dir}. Mend it, then resume.\n${output}`.trim());
}

/** The setup hook and the files that it depends on, as they are at HEAD. Undefined where it must always run. */
export async function setUpKey({ settings, tree }: Slot): Promise<string | undefined> {
  const { hooks, repo } = settings;
  if (hooks.setupWhenChanged === undefined) return undefined;
  const ids = hooks.setupWhenChanged.map((path) => repo.find(`${tree.head}:${posix.normalize(path)}`));
  return digest([hooks.setup, await Promise.all(ids)]);
}

export async function isSetUp(slot: Slot, { setUpFor }: SlotRecord): Promise<boolean> {
  return setUpFor !== undefined && setUpFor === (await setUpKey(slot));
}
