// Preloaded into a runner. It writes each side effect to $HOME/trace, and kills the runner at the point that
// $HOME/tripwire.json names: any of `points`, or the one with the number `nth`. With `fill`, it writes that
// file until the disk is full, and lets the runner live. If there is a script $HOME/meanwhile, it runs that once, as
// the first reviewer is called. With `lateMs`, the runner learns of each process's end up to that much later.
//
// Nothing lasting happens between one effect and the next, so "before" the next stands for "after" the last.
// A process also has a point "during" it, which it may or may not outlast, and one "after" it that only `points` can name.
import { Database } from "bun:sqlite";

// An import would bind the product's `renameSync` before it is wrapped.
const fs = require("node:fs");

const trace = `${process.env.HOME}/trace`;
const {
  points = [],
  nth,
  fill,
  lateMs,
  lastStep: resumedAfter = "",
} = JSON.parse(read(`${process.env.HOME}/tripwire.json`));
const READS =
  /^(cat-file|rev-parse|rev-list|config|status|diff|diff-tree|log|show|ls-files|ls-tree|merge-base|for-each-ref|symbolic-ref --quiet|--version)\b/;
const PROGRESS = /"type":"(phase|usage|check|notice|warning|tool|agent-started|agent-ended)"/;

let lastStep = resumedAfter;
let count = 0;
const seen = new Map();

function read(path) {
  return fs.readFileSync(path, "utf8");
}

function note(entry) {
  fs.appendFileSync(trace, `${JSON.stringify(entry)}\n`);
}

/** Without what differs from one night to the next. */
function steady(text) {
  return text
    .replace(/\/\S*adscaile-(test|status)-\S*\//g, "")
    .replace(/\b([0-9a-f]{12,}|\d{8}-\d{4}-[0-9a-f]{4})\b/g, "#")
    .replace(/(merge[/.][\w-]+[/.])\w{8}\b/, "$1#");
}

/** A point is named by the last finished step, so that it keeps its name in a resumed run. */
function pass(when, effect, named) {
  const name = `${lastStep}: ${when} ${steady(effect)}`;
  seen.set(name, (seen.get(name) ?? 0) + 1);
  const point = named ?? `${name} (${seen.get(name)})`;
  const killed = ++count === nth || points.includes(point);
  note({ point, killed });
  if (killed && fill) fillDisk();
  else if (killed) process.kill(process.pid, "SIGKILL");
  return point;
}

function fillDisk() {
  try {
    fs.writeFileSync(fill, Buffer.alloc(32 << 20));
  } catch (error) {
    if (error.code !== "ENOSPC") throw error;
  }
}

/** A person acts from here, because an agent in the sandbox cannot reach the checkout. */
function meddle() {
  const script = `${process.env.HOME}/meanwhile`;
  if (fs.existsSync(script)) Bun.spawnSync(["sh", "-c", '. "$0"; rm "$0"', script]);
}

const { spawn } = Bun;
Bun.spawn = (...args) => {
  if ((args[1] ?? args[0]).env?.ADSCAILE_ROLE === "reviewer") meddle();
  const line = (args[0].cmd ?? args[0]).join(" ").replace(/^.*3<&- adscaile /s, "");
  const git = line.match(/\bgit (?:-c \S+ )*(.*)/s)?.[1];
  if (git !== undefined && READS.test(git)) return late(spawn(...args));
  const effect = git === undefined ? line.slice(0, 400) : `git ${git.split(" ")[0]}`;
  pass("before", effect);
  const child = spawn(...args);
  const after = pass("during", effect).replace(": during ", ": after ");
  if (points.includes(after)) child.exited.then(() => pass("after", effect, after));
  return late(child);
};

/** Most delays are short, and a few let other stories get far ahead. */
function late(child) {
  if (!lateMs) return child;
  const exited = child.exited.then((code) => Bun.sleep(Math.random() ** 8 * lateMs).then(() => code));
  return Object.defineProperty(child, "exited", { value: exited });
}

const { renameSync } = fs;
fs.renameSync = (from, to) => {
  pass("before", `rename ${to}`);
  renameSync(from, to);
};

const { query } = Database.prototype;
Database.prototype.query = function (sql) {
  const statement = query.call(this, sql);
  const [, verb, table] = sql.match(/^(INSERT|REPLACE|DELETE) \w+ (\w+)/) ?? [];
  if (verb === undefined) return statement;
  return {
    run(...values) {
      const [owner, name, body = ""] = values;
      if (table === "events" && PROGRESS.test(name)) return statement.run(...values);
      const what = { events: () => JSON.parse(name).type, facts: () => `${owner} ${name}` }[table]?.() ?? name;
      pass("before", `${verb} ${table} ${what}`);
      const result = statement.run(...values);
      if (table === "steps" && verb === "REPLACE" && !name.includes("#")) {
        lastStep = steady(name);
        note({ step: lastStep, isAnswer: body.startsWith('{"result":{"kind":"answered","text"') });
      }
      return result;
    },
  };
};
