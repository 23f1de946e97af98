import {
  asRunWideError,
  codeOf,
  Failed,
  Interrupted,
  messageOf,
  Paused,
  Refused,
  Unauthorized,
  UsageError,
} from "../errors.ts";
import { GitError } from "../git/git.ts";
import { maskFor } from "../process/secrets.ts";
import { shellWord, stripControlChars } from "../text.ts";

const IN_THE_WAY = /^(EEXIST|ENOTDIR|EISDIR|EACCES|EPERM|EROFS|ELOOP)$/;

export function exitCodeOf(error: unknown): number {
  const cause = asRunWideError(error);
  if (cause instanceof Interrupted) return 130;
  if (cause instanceof UsageError) return 2;
  return cause instanceof Paused ? 3 : 1;
}

/** What a person is told. Only a bug comes with its stack. */
export function explain(error: unknown): string {
  const cause = asRunWideError(error) ?? error;
  if (cause instanceof GitError) return `${cause.message}\nClear that up, and try again.`;
  if (cause instanceof Error && "path" in cause && IN_THE_WAY.test(codeOf(cause) ?? "")) {
    return `${cause.message}. Move what is in the way there, or correct its permissions, and try again.`;
  }
  const isExpected = [UsageError, Paused, Failed, Refused].some((kind) => cause instanceof kind);
  return !isExpected && cause instanceof Error && cause.stack?.includes(cause.message) ? cause.stack : messageOf(cause);
}

/** Runs a command to its end, and ends the process once its output has been written. */
export async function exitWith(command: () => Promise<number>): Promise<never> {
  // A reader that has gone, as with `| head`, is no reason to stop a night's work.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  const code = await command().catch((error: unknown) => {
    console.error(stripControlChars(maskFor(process.env)(explain(error))));
    return error instanceof Unauthorized || error instanceof Refused ? 2 : exitCodeOf(error);
  });
  // In Bun, the callback of an empty write does not wait for what a slow reader has yet to take.
  for (const stream of [process.stdout, process.stderr]) await new Promise<void>((written) => stream.end(written));
  process.exit(code);
}

/** A command to type next must work from where the last one was typed. */
export function inRepo(command: string, repo: string | undefined): string {
  if (repo === undefined) return command;
  if (command.startsWith("git ")) return `git -C ${shellWord(repo)}${command.slice(3)}`;
  return command.startsWith("adscaile") ? `${command} --repo ${shellWord(repo)}` : command;
}

export function sayNext(command: string, repo: string | undefined): void {
  process.stderr.write(`Next: ${stripControlChars(inRepo(command, repo))}\n`);
}

export function sayReport(run: string, repo: string | undefined): void {
  process.stderr.write(`Report: ${stripControlChars(inRepo(`adscaile report ${run}`, repo))}\n`);
}

/** The one thing that a command reports, as JSON or for people. */
export function report(json: boolean, document: unknown, text: () => string): void {
  process.stdout.write(`${json ? JSON.stringify(document, null, 2) : stripControlChars(text())}\n`);
}
