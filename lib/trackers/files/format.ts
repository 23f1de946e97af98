import type { Status, Story } from "../tracker.ts";

/** A story with its links spelled as they were typed, and the line that gives its key. */
export interface Entry {
  story: Omit<Story, "ready">;
  line: number;
}

/** One way of writing stories in a file. A format sees text only: bytes, folders and git are not its business. */
export interface Format {
  accepts(name: string): boolean;
  /** Throws `Misread`. */
  read(text: string, name: string): Entry[];
  /** The text with one story's status changed, and every other character as it was. */
  withStatus(text: string, status: Status, key: string): string;
}

/** Why a file cannot be understood. The message is the cause and the fix. */
export class Misread extends Error {
  /** The key that the file declares, if that much could be read. */
  key?: string;

  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length;
}

/** Keys that differ only in letter case, or in how an accent is stored, are one key. */
export function foldKey(key: string): string {
  return key.normalize("NFC").toLowerCase();
}
