import { Database } from "bun:sqlite";
import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError } from "../errors.ts";
import { isFile, writeAtomically } from "../process/files.ts";
import { type Mask, maskedJson } from "../process/secrets.ts";
import type { Event, RunStatus } from "./events.ts";
import { migrateToFormat2 } from "./migrate.ts";

const FORMAT_VERSION = 2;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, status TEXT NOT NULL, body TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS steps (run TEXT, name TEXT, body TEXT NOT NULL, PRIMARY KEY (run, name));
  CREATE TABLE IF NOT EXISTS facts (kind TEXT, name TEXT, body TEXT NOT NULL, PRIMARY KEY (kind, name));
  CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, run TEXT NOT NULL, body TEXT NOT NULL);
  CREATE INDEX IF NOT EXISTS events_by_run ON events (run);`;

/**
 * They hide the state folder from the team's tools. Prettier reads no nested ignore file, but it passes over files that
 * lack a pragma. It asks none of JSON, so that is given another parser.
 */
const HIDING_FILES = {
  ".gitignore": "*\n",
  ".prettierrc": "requirePragma: true\noverrides: [{ files: ['*.json', .prettierrc], options: { parser: yaml } }]\n",
};

export interface RunRecord {
  id: string;
  status: RunStatus;
  workflow: string;
  /** A built-in workflow's name, or a script's absolute path. */
  source: string;
  /** The flags as they were typed, by name. */
  flags: Record<string, string[] | undefined>;
  base: string;
  /** A host agent makes some or all of its agent calls. */
  host?: boolean;
  startedAt: number;
}

/** Named JSON values. Secrets are masked on the way in. */
export interface Store<T> {
  get(name: string): T | undefined;
  set(name: string, value: T): void;
  delete(name: string): void;
  /** Every entry whose name starts with the prefix, in the order of their names. */
  entries(prefix?: string): [string, T][];
  /** The values whose JSON does not hold this text. */
  lacking(text: string): T[];
  clear(prefix: string): void;
}

export function stateFolder(root: string): string {
  return join(root, ".adscaile");
}

/** SQLite keeps no checksums, so damage inside a row shows only here. */
function parsed<T>(body: string): T {
  try {
    return JSON.parse(body);
  } catch (cause) {
    throw Object.assign(new Error("A row of the journal is damaged.", { cause }), { code: "SQLITE_CORRUPT" });
  }
}

/** All that the runner remembers about one repository. People's commands use it beside the run. */
export class Journal implements Disposable {
  readonly #file: string;
  #db: Database;
  #inode: number | undefined;

  constructor(
    root: string,
    readonly mask: Mask,
  ) {
    this.#file = join(stateFolder(root), "journal.db");
    this.#db = this.#open();
    if (this.#version < FORMAT_VERSION) this.transaction(() => this.#upgrade());
    const version = this.#version;
    if (version > FORMAT_VERSION) {
      throw new UsageError(
        `.adscaile/journal.db has format ${version}, and this adscaile reads up to ${FORMAT_VERSION}. Upgrade adscaile.`,
      );
    }
  }

  /** All of its writes or none, with no other process writing meanwhile. */
  transaction<T>(action: () => T): T {
    return this.#db.transaction(action).immediate();
  }

  /** If the file was deleted while it was open, as `git clean -x` does, writes it anew and says so. */
  restoreIfDeleted(): boolean {
    if (statSync(this.#file, { throwIfNoEntry: false })?.ino === this.#inode) return false;
    const content = this.#db.serialize();
    this.#db.close();
    for (const ending of ["", "-wal", "-shm"]) rmSync(this.#file + ending, { force: true });
    this.#db = this.#open(content);
    return true;
  }

  saveRun(run: RunRecord): void {
    this.#db
      .query("INSERT INTO runs VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET status = ?2, body = ?3")
      .run(run.id, run.status, maskedJson(run, this.mask));
  }

  /** Newest first. */
  runs(most = -1): RunRecord[] {
    return this.#bodies("SELECT body FROM runs ORDER BY rowid DESC LIMIT ?", most);
  }

  /** Facts stay: they belong to the repository. */
  deleteRun(id: string): void {
    this.#db.transaction(() => {
      for (const rows of ["events WHERE run", "steps WHERE run", "runs WHERE id"]) {
        this.#db.query(`DELETE FROM ${rows} = ?`).run(id);
      }
    })();
  }

  append(run: string, event: Event): Event {
    const body = maskedJson(event, this.mask);
    this.#db.query("INSERT INTO events (run, body) VALUES (?, ?)").run(run, body);
    return JSON.parse(body);
  }

  events(run: string, skip = 0): Event[] {
    return this.#bodies("SELECT body FROM events WHERE run = ? ORDER BY id LIMIT -1 OFFSET ?", run, skip);
  }

  /** The US dollars that all runs have spent since a time. It reads back no further than that. */
  spentSince(time: number, sparesSubscription = false): number {
    const billed = sparesSubscription ? "AND body ->> 'isCovered' IS NULL" : "";
    const before = "SELECT id FROM events WHERE body ->> 'at' < ? ORDER BY id DESC LIMIT 1";
    const sql = `SELECT total(body ->> 'costUsd') AS body FROM events WHERE id > ifnull((${before}), 0) AND body ->> 'type' = 'usage' ${billed}`;
    return this.#bodies<number>(sql, time)[0] ?? 0;
  }

  /** What one run has finished. */
  steps<T>(run: string): Store<T> {
    return this.#store("steps", "run", run);
  }

  /** What is known about the repository, for any later run. */
  facts<T>(kind: string): Store<T> {
    return this.#store("facts", "kind", kind);
  }

  [Symbol.dispose](): void {
    this.#db.close();
  }

  get #version(): number {
    return this.#db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
  }

  /** The version is read again, because another process may have been quicker. */
  #upgrade(): void {
    if (this.#version === 0) this.#db.run(SCHEMA);
    if (this.#version === 1) migrateToFormat2(this.#db);
    if (this.#version < FORMAT_VERSION) this.#db.run(`PRAGMA user_version = ${FORMAT_VERSION}`);
  }

  #open(content?: Uint8Array): Database {
    const folder = dirname(this.#file);
    if (isFile(folder))
      throw new UsageError(`${folder} is a file, and the journal needs a folder there. Move it away.`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const [name, text] of Object.entries(HIDING_FILES)) {
      if (Bun.file(join(folder, name)).size === 0) writeFileSync(join(folder, name), text);
    }
    if (content) writeAtomically(this.#file, content);
    const db = new Database(this.#file, { create: true });
    db.run("PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    this.#inode = statSync(this.#file).ino;
    return db;
  }

  #bodies<T>(sql: string, ...parameters: (string | number)[]): T[] {
    const rows = this.#db.query<{ body: string }, (string | number)[]>(sql).all(...parameters);
    return rows.map((row) => parsed(row.body));
  }

  #store<T>(table: string, column: string, owner: string): Store<T> {
    const one = `FROM ${table} WHERE ${column} = ? AND name = ?`;
    const many = `FROM ${table} WHERE ${column} = ?1 AND name >= ?2 AND name < ?2 || char(1114111)`;
    const query = (sql: string) => this.#db.query<{ name: string; body: string }, string[]>(sql);
    return {
      get: (name) => this.#bodies<T>(`SELECT body ${one}`, owner, name)[0],
      set: (name, value) =>
        void query(`REPLACE INTO ${table} VALUES (?, ?, ?)`).run(owner, name, maskedJson(value, this.mask)),
      lacking: (text) =>
        this.#bodies<T>(
          `SELECT body FROM ${table} WHERE ${column} = ? AND NOT instr(body, ?) ORDER BY name`,
          owner,
          text,
        ),
      delete: (name) => void query(`DELETE ${one}`).run(owner, name),
      clear: (prefix) => void query(`DELETE ${many}`).run(owner, prefix),
      entries: (prefix = "") =>
        query(`SELECT name, body ${many} ORDER BY name`)
          .all(owner, prefix)
          .map((row) => [row.name, parsed(row.body)]),
    };
  }
}
