// A random night on a real Gitea. The runner reaches it through a relay that passes one request at a time, so that
// people can act, and the runner can be killed, between any two requests.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { bash, commits, rejects, say } from "../support/agents.ts";
import { giteaProject } from "../support/gitea-project.ts";
import { seeded } from "./night.ts";
import { brokenForTeam, storyOf } from "./team-judge.ts";
import { giveWay, TEAM_FORGE, TEAMMATES } from "./teammates.ts";

/** Runs in which people act, and the most that may follow once they give way. */
const [BUSY_RUNS, CALM_RUNS] = [2, 5];
/** The chance that a person acts before a request: any, and one that reads comments or merges. */
const [SELDOM, OFTEN] = [0.02, 0.06];
const BACKLOGS = [
  [[], [1], [2]],
  [[], [1], [2]],
  [[], [1], [1]],
  [[], [1], [2], []],
];

export function drawTeamNight(seed) {
  const random = seeded(`team ${seed}`);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  return {
    name: `Team seed ${seed}`,
    seed,
    blockers: pick(BACKLOGS),
    method: pick(["merge", "squash"]),
    parallel: pick(["1", "2"]),
    // For each busy run, the request that it is killed at, if it gets that far.
    kills: Array.from({ length: BUSY_RUNS }, () => pick([0, Math.ceil(random() * 150)])),
  };
}

const KEEPS_BOTH = "perl -ni -e 'print unless /^[<=>]{7}/' *.txt; git add -A; git commit -qm Merge";

/**
 * The reviewer sends work back until the implementer has been told of each file that people have asked for. The
 * implementer writes every such file that it reads of, also a blocker's, and so stories conflict.
 */
function obligingAgents(log) {
  const told = new Set();
  const asked = ({ message }) => message.match(/fix-word\d+x\.txt/g) ?? [];
  const noted = (script) => (call) => {
    log.push({ call: call.role, story: call.story, message: call.message });
    return script(call);
  };
  return {
    implementer: noted((call) => {
      const files = [`${call.story}.txt`, ...asked(call)];
      for (const file of files) told.add(file);
      return commits(Object.fromEntries(files.map((file) => [file, `${call.story}, call ${call.nth}\n`])));
    }),
    reviewer: noted((call) => {
      const missing = asked(call).find((file) => !told.has(file));
      return missing && rejects(`Add ${missing}`);
    }),
    merger: noted(() => [bash(KEEPS_BOTH), say("Done.")]),
  };
}

/** `around` is given each request's line, and a function that passes it on. */
function relayTo(origin, around) {
  const inTurn = pLimit(1);
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const { method, headers } = request;
      const body = method === "GET" ? undefined : await request.bytes();
      headers.delete("transfer-encoding");
      async function pass() {
        const reply = await fetch(origin + pathname + search, { method, headers, body, decompress: false });
        return new Response(reply.status === 204 ? null : await reply.bytes(), reply);
      }
      const path = decodeURIComponent(pathname).replace(/.*\/shop-\d+/, "");
      return inTurn(() => around(`${method} ${path}`, pass));
    },
  });
}

export async function playTeamNight(gitea, { seed, blockers, method, parallel, kills }, { keep } = {}) {
  const random = seeded(`people ${seed}`);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  /** In their order: each start, request and agent call of the runner's, and each act of a person's. */
  const log = [];
  let [isBusy, untilKill, killed, runner] = [true, 0, 0, undefined];

  async function act() {
    const [pull, habit, person] = [pick(await shop.pulls("open")), pick(Object.keys(TEAMMATES)), pick(people)];
    if (!pull) return;
    const scene = { story: storyOf(pull), word: `word${log.length}x` };
    try {
      const done = await TEAMMATES[habit]({ ...scene, person, pull });
      log.push({ act: `${person.name} ${habit}`, pull: pull.number, ...scene, ...done });
    } catch (error) {
      // Gitea refuses people too, as when they merge without an approval.
      if (!/ gave 4\d\d: /.test(error.message)) throw error;
    }
  }

  const { origin } = new URL(gitea.url);
  using relay = relayTo(origin, async (request, pass) => {
    if (isBusy && random() < (/\/(comments|reviews|merge)$/.test(request) ? OFTEN : SELDOM)) await act();
    log.push({ request });
    const reply = await pass();
    // Gitea has done it, and the runner never hears.
    if (--untilKill === 0) runner.child.kill("SIGKILL");
    return reply;
  });
  const relayed = (url) => url.replace(origin, relay.url.origin);
  const url = relayed(gitea.url);
  using cleanup = new DisposableStack();
  const shop = await giteaProject(gitea, blockers, {
    forge: { ...TEAM_FORGE, method, url },
    config: { tracker: { kind: "gitea", url } },
    agents: obligingAgents(log),
  });
  if (!keep) cleanup.use(shop);
  shop.git("remote", "set-url", "origin", relayed(shop.site.remoteUrl));
  const people = [await shop.site.member("kim"), await shop.site.member("lee")];

  let printed = "";
  async function run(killAt = 0) {
    log.push({ start: true });
    untilKill = killAt;
    runner = shop.start("--parallel", parallel);
    const { output } = await runner.ended;
    printed += `${output}\n`;
    appendFileSync(join(shop.env.HOME, "printed"), `--- Run, until entry ${log.length} of the log\n${output}\n`);
    if (runner.child.signalCode !== "SIGKILL") return;
    killed++;
    await run();
  }

  for (const killAt of kills) {
    await run(killAt);
    for (const { number } of await shop.pulls("open")) await people[0].approve(number);
    await act();
  }
  isBusy = false;
  const tickets = () => shop.site.all("/issues?state=all&type=issues");
  for (let runs = 0; runs < CALM_RUNS && (await tickets()).some(({ state }) => state === "open"); runs++) {
    await giveWay(shop, people);
    await run();
  }

  await Bun.write(join(shop.env.HOME, "log"), log.map(({ message, ...entry }) => JSON.stringify(entry)).join("\n"));
  return {
    broken: await brokenForTeam(shop, { blockers, log, printed }),
    killed,
    statuses: (await tickets()).map(({ state }) => state),
    acts: log.flatMap(({ act, story }) => (act ? `${act} (story ${story})` : [])),
    folder: shop.outside,
  };
}
