import { join, resolve } from "node:path";
import { Paused } from "../errors.ts";
import { tryGit } from "../git/git.ts";
import { readLocalFiles } from "../git/local-files.ts";
import type { Repository } from "../git/repository.ts";
import { isFile } from "../process/files.ts";
import { type ProcessResult, runProcess, shellLine } from "../process/process.ts";
import { cutMiddle } from "../text.ts";
import type { Slot } from "./slot.ts";

type HookName = "provision" | "snapshot" | "setup" | "restore";

export type Hooks = Partial<Record<HookName, string>> & { timeout: number; setupWhenChanged?: string[] };

export type HookFailure = { kind: "hook-failed"; hook: HookName; line: string; result: ProcessResult };
export type Entry = { kind: "ready" } | HookFailure;

/** Hooks are the user's own lines, and run outside the sandbox. */
export async function runHook({ settings, dir, env }: Slot, hook: HookName): Promise<Entry> {
  const { hooks, repo, signal } = settings;
  const line = hooks[hook];
  if (line === undefined) return { kind: "ready" };
  // A run that is stopping still puts the database back.
  const options = { cwd: dir, env, timeout: hooks.timeout, ...(hook !== "restore" && { signal }) };
  const before = readLocalFiles(repo.gitDir).config;
  const result = await runProcess(shellLine(line), options);
  if (readLocalFiles(repo.gitDir).config !== before) await adoptCommitHooks(repo, dir);
  return result.ok ? { kind: "ready" } : { kind: "hook-failed", hook, line, result };
}

/**
 * In a new clone, it is `npm ci` that turns husky on. No other change of `core.hooksPath` counts during a run, and this
 * one can only add hooks where there were none.
 */
async function adoptCommitHooks(repo: Repository, dir: string): Promise<void> {
  if (repo.settings.has("core.hookspath") || isFile(join(repo.gitDir, "hooks/pre-commit"))) return;
  const path = (await tryGit(repo.root, ["config", "core.hooksPath"])).stdout.trim();
  if (path && isFile(resolve(dir, path, "pre-commit"))) repo.settings.set("core.hookspath", path);
}

export function hookPause({ hook, result }: HookFailure, dir: string): Paused {
  const output = cutMiddle(result.output.trim(), 2000);
  return new Paused(`The ${hook} hook ${result.ending} in ${dir}. Fix it, then resume.\n${output}`.trim());
}
