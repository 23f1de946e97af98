import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import BUN_FLAGS from "../../lib/cli/bun-flags.json";
import { Journal } from "../../lib/run/journal.ts";
import { CLI } from "../support/cli.ts";
import { project } from "../support/project.ts";

/** Red with a `.red` file, or with two `.half` files. */
const CHECK = 'set -- *.red; [ ! -e "$1" ] && set -- *.half && [ $# -lt 2 ]';

/** Numbers in [0, 1) that depend on the seed alone. */
export function seeded(seed) {
  let draws = 0;
  return () => Number(Bun.hash(`${seed} ${draws++}`) % 1_000_000n) / 1_000_000;
}

/** A project whose agent is `agent.sh`. `stories` gives each key's `ways` and other fields. */
export function faultyProject(stories, agent = {}) {
  const ticket = ({ ways = [], ...fields }) => ({ ...fields, body: ways.map((way) => `way:${way};`).join(" ") });
  return project({
    stories: Object.fromEntries(Object.entries(stories).map(([key, fields]) => [key, ticket(fields)])),
    config: { checks: [CHECK], sandbox: "off", agent: { command: [join(import.meta.dir, "agent.sh")], ...agent } },
  });
}

/** The lines of a file that the agent or the tripwire has written. */
export function logged(shop, name) {
  const path = join(shop.env.HOME, name);
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
}

export const traceOf = (shop) => logged(shop, "trace").map((line) => JSON.parse(line));

/** One start of the runner, as the launcher starts it. Throws if a process outlives it. */
export async function runUntil(shop, tripwire, args) {
  const lastStep = traceOf(shop).findLast(({ step }) => step)?.step;
  writeFileSync(join(shop.env.HOME, "tripwire.json"), JSON.stringify({ ...tripwire, lastStep }));
  const preload = `--preload=${join(import.meta.dir, "tripwire.ts")}`;
  const { child, ended } = shop.launch(preload, [...BUN_FLAGS, CLI, ...args, "--json"], {
    env: { TMPDIR: shop.outside },
  });
  const result = await ended;
  for (let waits = 0; processesOf(shop).length > 0; waits++) {
    if (waits > 1000) throw new Error(`Processes outlive the runner: ${processesOf(shop)}`);
    await Bun.sleep(20);
  }
  return Object.assign(result, { killed: child.signalCode === "SIGKILL" });
}

/**
 * Starts the runner again and again until it ends by itself. `next()` gives each start's tripwire, with `anew` for
 * a new run in place of a resume.
 */
export async function survive(shop, args, next) {
  for (;;) {
    const { anew, ...tripwire } = next();
    const result = await runUntil(shop, tripwire, anew || !hasRun(shop) ? args : ["resume"]);
    if (!result.killed) return result;
  }
}

export function hasRun(shop) {
  if (!shop.has(".adscaile/journal.db")) return false;
  using journal = new Journal(shop.dir, String);
  return journal.runs().length > 0;
}

/** Every process of a project has its home folder. Only Linux shows that. */
function processesOf(shop) {
  return (existsSync("/proc") ? readdirSync("/proc") : []).filter((pid) => {
    try {
      return /^\d/.test(pid) && readFileSync(`/proc/${pid}/environ`, "latin1").includes(`HOME=${shop.env.HOME}\0`);
    } catch {
      return false;
    }
  });
}
