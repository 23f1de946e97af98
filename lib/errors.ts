/** Bad usage, configuration or input. The message names the cause and the fix. Exit code 2. */
export class UsageError extends Error {}

/** An end that a person can do something about. `next` is the command to type. */
export class Halt extends Error {
  constructor(
    message: string,
    readonly next?: string,
  ) {
    super(message);
  }
}

/** Unwinds the script because of trouble that is everyone's. Never stored as a step's result. Exit code 3. */
export class Paused extends Halt {}

/** A service does not accept a token. It pauses a run that is under way; before one starts, it is exit code 2. */
export class Unauthorized extends Paused {}

/** Ctrl-C or a termination signal. Exit code 130. */
export class Interrupted extends Paused {}

/** A service understood, and said no. */
export class Refused extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly body: string,
  ) {
    super(message);
  }
}

/** The workflow cannot go on, and waiting will not help. Exit code 1. */
export class Failed extends Halt {}

/** An agent needs a person's answer. */
export class Asked extends Failed {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** The error as trouble for the whole run, or undefined if it concerns one story only. */
export function asRunWideError(error: unknown): Paused | UsageError | undefined {
  if (error instanceof Paused || error instanceof UsageError) return error;
  const code = codeOf(error) ?? "";
  if (/^(ENOSPC|EDQUOT|SQLITE_FULL)$/.test(code) || /No space left on device|Out of diskspace/.test(messageOf(error))) {
    return new Paused("The disk is full. Every branch is intact: free some space, then resume.");
  }
  if (code.startsWith("SQLITE_IOERR")) {
    return new Paused("The journal cannot be written: the disk is full or failing. Every branch is intact.");
  }
  if (/^SQLITE_(CANTOPEN|READONLY)/.test(code)) {
    return new UsageError("The journal .adscaile/journal.db cannot be opened. Make it a file that you may write to.");
  }
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) {
    return new UsageError(
      "The journal .adscaile/journal.db is corrupt. Every branch is intact: move journal.db* away and start a new run, which adopts them.",
    );
  }
  return undefined;
}
