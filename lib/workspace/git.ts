import { existsSync } from "node:fs";
import { $ } from "zx/core";
import { cutMiddle } from "../text.ts";
import { assertRoom } from "./disk.ts";
import { type Env, gitEnvironment } from "./environment.ts";
import { type ProcessResult, runProcess } from "./process.ts";

const TIMEOUT_MS = 30 * 60_000;

/** The runner's own git runs outside the sandbox, so it runs no hook: a branch may have written it. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.quotePath=false",
  "color.ui=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
].flatMap((setting) => ["-c", setting]);

export class GitError extends Error {
  constructor(args: string[], output: string) {
    super(`git ${args[0]} failed: ${cutMiddle(output.trim(), 2000)}`);
  }
}

export interface GitOptions {
  input?: string;
  env?: Env;
}

export interface GitResult {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/**
 * A local git command. Neither Ctrl-C nor our death may stop it half-way through a write, so it is detached, and it
 * is the shell's child: `bun --no-orphans` kills our own children when we die.
 */
export async function tryGit(cwd: string, args: string[], { input, env }: GitOptions = {}): Promise<GitResult> {
  const { ok, stdout, stderr } = await $({
    cwd,
    input,
    env: gitEnvironment(env),
    stdio: [input ? "pipe" : "ignore", "pipe", "pipe"],
    detached: true,
    nothrow: true,
    quiet: true,
    timeout: TIMEOUT_MS,
  })`git ${SETTINGS} ${args}; exit`;
  // Git often says only "unable to write file".
  if (!ok && stderr !== "" && existsSync(cwd)) assertRoom(cwd);
  return { ok, stdout, stderr };
}

/** Standard output without its last newline. Throws if git fails. */
export async function git(cwd: string, args: string[], options?: GitOptions): Promise<string> {
  const { ok, stdout, stderr } = await tryGit(cwd, args, options);
  if (!ok) throw new GitError(args, stderr || stdout);
  return stdout.replace(/\n$/, "");
}

/** A git command that may wait for a network or a passphrase, and so must end when we do. */
export function slowGit(
  cwd: string,
  args: string[],
  options: { env?: Env; signal?: AbortSignal; timeout?: number } = {},
): Promise<ProcessResult> {
  const { env, signal, timeout = TIMEOUT_MS } = options;
  return runProcess(["git", ...SETTINGS, ...args], { cwd, env: gitEnvironment(env), signal, timeout });
}

/** Runs a command on any number of paths, whatever their names. */
export function gitOnPaths(cwd: string, args: string[], paths: string[]): Promise<string> {
  return git(cwd, [...args, "--pathspec-from-file=-", "--pathspec-file-nul"], { input: paths.join("\0") });
}
