// Sandcastle's public API in the order of its parallel-planner-with-review template, with no sandbox and a cap on
// concurrency. It is copied to the folder in which Sandcastle is installed. Arguments: the agent, and the cap.
import { createSandbox, run } from "@ai-hero/sandcastle";
import { noSandbox } from "@ai-hero/sandcastle/sandboxes/no-sandbox";

const [agent, parallel] = process.argv.slice(2);
const { HOME, BENCH } = process.env;

// Each of its runs writes git's global config, and parallel ones would race for the lock.
let hosts = 0;
const host = () => noSandbox({ env: { GIT_CONFIG_GLOBAL: `${HOME}/gitconfig-${hosts++}` } });

const call = (role, ...keys) => ({
  name: role,
  prompt: role,
  agent: {
    name: "script",
    env: { AGENT: agent, BENCH },
    captureSessions: false,
    buildPrintCommand: () => ({ command: `"$AGENT" ${role} ${keys.join(" ")}` }),
    parseStreamLine: (line) => [{ type: "text", text: `${line}\n` }],
  },
});

async function build(key) {
  const box = await createSandbox({ branch: `story/${key}`, sandbox: host() });
  await box.run(call("implementer", key));
  await box.run(call("reviewer", key));
  await box.close();
}

if (agent) {
  for (let wave = 0; wave < 10; wave++) {
    const { stdout } = await run({ ...call("wave-planner"), sandbox: host() });
    const { keys } = JSON.parse(stdout.match(/<plan>(.*)<\/plan>/)[1]);
    if (keys.length === 0) break;
    const queue = keys.values();
    const lane = async () => {
      for (const key of queue) await build(key).catch(() => build(key));
    };
    await Promise.all(Array.from({ length: Number(parallel) }, lane));
    await run({ ...call("wave-merger", ...keys), sandbox: host() });
  }
}
