import { expect, test } from "bun:test";
import { join } from "node:path";
import { appearance, CLAUDE, disappearance, usageLimit } from "../agents/rig.ts";
import { bash, say } from "../support/agents.ts";
import { project } from "../support/project.ts";

const agent = { backend: "claude-code", command: [CLAUDE] };
const env = { CLAUDE_CODE_OAUTH_TOKEN: "made-up-login", CLAUDE_CODE_SESSION_ID: "canary-marker" };

test.concurrent("on a subscription a story is merged through a usage limit, with no run budget", async () => {
  const agents = {
    implementer: () => [bash("env > env.txt && git add env.txt && git commit -m Env"), say("Done.")],
    reviewer: ({ nth }) => nth === 1 && [usageLimit(Date.now() + 4000)],
  };
  using shop = project({ config: { agent }, env, agents });
  const { outcomes, stderr, json } = await shop.run();

  expect(outcomes).toEqual({ "P-1": "merged" });
  expect(stderr).toContain("no budget");
  expect(stderr).toMatch(/waiting until .*usage limit/);
  expect(stderr).not.toContain("Asking again");
  expect(json.costUsd).toBeGreaterThan(0);
  expect(shop.read("env.txt")).not.toMatch(/canary|made-up/);
  expect(shop.git("log", "--format=%s")).toContain("Env");
});

test.concurrent("with a key passed on, the default budget holds", async () => {
  using shop = project({ stories: [], config: { agent: { ...agent, env: ["ANTHROPIC_API_KEY"] } } });
  expect((await shop.run()).stderr).toContain("budget $100.00");
});

test.concurrent("a missing CLI is found before anything starts", async () => {
  using shop = project({ config: { agent: { ...agent, command: ["./no-claude"] } } });
  const { code, stderr } = await shop.cli();
  expect(code).toBe(2);
  expect(stderr).toContain("Install Claude Code");
});

test.concurrent("with no sandbox, the CLI and its commands do not outlive a runner that is killed", async () => {
  using shop = project({ config: { agent, sandbox: "off" }, env });
  const file = join(shop.outside, "pids");
  shop.agents.implementer = () => [
    bash(`tail -f /dev/null & echo $! $$ $PPID > ${file}.new; mv ${file}.new ${file}; wait`),
  ];
  const { child } = shop.start("--story", "P-1");
  await appearance(file);
  const pids = (await Bun.file(file).text()).trim().split(" ");
  expect(pids).toHaveLength(3);

  child.kill("SIGKILL");
  await Promise.all(pids.map(disappearance));
});
