// Random backlogs with random faults. `npm run nights` plays NIGHTS of them, from the seed SEED upwards.
import pLimit from "p-limit";
import { faultyProject, seeded, survive, traceOf } from "./night.ts";
import { brokenPromises } from "./promises.ts";

/** The ways of `agent.sh`, and how likely a story is to have each. */
const WAYS = {
  conflict: 0.4,
  pair: 0.35,
  finding: 0.15,
  uncommitted: 0.15,
  error: 0.1,
  red: 0.1,
  garbled: 0.08,
  stubborn: 0.08,
  hang: 0.05,
  errors: 0.04,
  "always-red": 0.04,
  rejected: 0.04,
  "gives-up": 0.04,
};

/** The seed fixes the backlog, the faults and the kills. The order of parallel work is the machine's. */
export async function playNight(seed) {
  const random = seeded(seed);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const keys = Array.from({ length: pick(2, 3, 3, 4) }, (_, index) => `P-${index + 1}`);
  const stories = keys.map((_, index) => ({
    blocked_by: keys.slice(0, index).filter(() => random() < 0.2),
    ways: Object.keys(WAYS).filter((way) => random() < WAYS[way]),
  }));
  const ways = stories.flatMap((story) => story.ways);
  using shop = faultyProject(
    Object.fromEntries(keys.map((key, index) => [key, stories[index]])),
    ways.includes("hang") ? { timeout: "1s" } : {},
  );

  const merge = pick("ready", "ready", "batch", "manual");
  let kills = pick(0, 1, 1, 2, 3);
  const next = () => ({ nth: kills-- > 0 ? Math.ceil(random() * 50 * keys.length) : 0, anew: random() < 0.3 });
  const result = await survive(shop, ["--parallel", pick("1", "2", "3"), "--merge", merge], next);
  const broken = brokenPromises(shop, keys, result);
  if (merge === "manual" && broken.length === 0) {
    if (shop.landed().length > 0) broken.push("a story landed in spite of --merge manual");
    const merging = await survive(shop, [], () => ({ anew: true }));
    broken.push(...brokenPromises(shop, keys, merging));
  }
  const faults = [...ways, ...traceOf(shop).flatMap(({ killed }) => (killed ? "kill" : []))];
  return { seed, faults, outcomes: keys.map(shop.status), broken };
}

if (import.meta.main) {
  const [count, first] = [Number(process.env.NIGHTS ?? 1000), Number(process.env.SEED ?? 1)];
  const seeds = Array.from({ length: count }, (_, index) => first + index);
  const nights = await pLimit(2).map(seeds, async (seed) => {
    const night = await playNight(seed).catch((error) => ({ seed, faults: [], outcomes: [], broken: [error] }));
    if (night.broken.length > 0) console.error(`Seed ${seed}: ${night.broken.join("; ")}`);
    return night;
  });
  const tally = (field) =>
    [...Map.groupBy(nights.flatMap(field), String)].map(([name, all]) => `${name} ${all.length}`).sort();
  const failing = nights.filter(({ broken }) => broken.length > 0).map(({ seed }) => seed);
  console.log(`Nights: ${count}, from seed ${first}`);
  console.log(`Faults scripted, and kills: ${tally(({ faults }) => faults).join(", ")}`);
  console.log(`Tickets at the end: ${tally(({ outcomes }) => outcomes).join(", ")}`);
  console.log(`Failing seeds: ${failing.join(", ") || "none"}`);
  process.exitCode = failing.length > 0 ? 1 : 0;
}
