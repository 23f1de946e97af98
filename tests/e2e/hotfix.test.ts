import { expect, test } from "bun:test";
import { mkdirSync, readdirSync } from "node:fs";
import { commits, say } from "../support/agents.ts";
import { CLI } from "../support/cli.ts";
import { typeNext } from "../support/next.ts";
import { project } from "../support/project.ts";

const planner = () => [say("The typo is in the README's heading.")];

test.concurrent("a hotfix reads, codes and commits on its own branch, and prints a merge command that works", async () => {
  using shop = project({ stories: [], agents: { planner, implementer: () => commits({ "README.md": "# Store\n" }) } });
  const before = shop.tip();
  const result = await shop.workflow("hotfix", "Rename the shop", "--json");

  expect(result.code).toBe(0);
  expect(Object.values(result.outcomes)).toEqual(["committed"]);
  expect(shop.calls().map(({ role }) => role)).toEqual(["planner", "implementer"]);
  expect(shop.calls("implementer")[0].message).toContain("Rename the shop");
  expect(shop.calls("implementer")[0].message).toContain("The typo is in");
  expect(shop.tip()).toBe(before);

  expect(await Bun.file(`${result.json.artifacts}/brief.md`).text()).toContain("The typo is in");
  expect(result.json.steps.map(({ name }) => name)).toEqual(["preflight", "read", "code", "test", "commit"]);

  await typeNext(shop, result, shop.outside);
  expect(shop.read("README.md")).toBe("# Store\n");
});

test.concurrent("a hotfix takes its task from --story", async () => {
  using shop = project({ agents: { planner } });
  const story = (await shop.run("run", "hotfix", "--story", "P-1")).story("P-1");

  expect(story.outcome).toBe("committed");
  expect(shop.files(story.branch)).toContain("P-1.txt");
  expect(shop.status("P-1")).not.toBe("done");
});

test.concurrent("a hotfix with red checks fails and offers no merge, and its Next line does only that stage again", async () => {
  using shop = project({
    config: { checks: ["! grep -q bug cart.txt"] },
    agents: { planner, implementer: ({ nth }) => commits({ "cart.txt": nth <= 3 ? `bug ${nth}` : "fixed" }) },
  });
  const failed = await shop.workflow("hotfix", "Fix the cart", "--json");
  expect([failed.code, failed.json.status, Object.values(failed.outcomes)]).toEqual([1, "failed", ["blocked"]]);
  expect(failed.json.reason).toContain("code: after 3 attempts");
  expect(failed.output).not.toContain(" merge ");

  const resumed = await typeNext(shop, failed, shop.outside);
  expect(resumed.code, resumed.stderr).toBe(0);
  expect([shop.calls("planner").length, shop.calls("implementer").length]).toEqual([1, 4]);
  await typeNext(shop, resumed, shop.outside);
  expect(shop.read("cart.txt")).toBe("fixed");
});

test.concurrent("a hotfix that was killed goes on with its task, and repeats no finished call", async () => {
  const reached = Promise.withResolvers();
  const implementer = ({ nth }) => (nth > 1 ? undefined : new Promise(() => reached.resolve()));
  using shop = project({ agents: { planner, implementer } });
  const run = shop.launch(CLI, ["run", "hotfix", "--task-stdin"], { stdin: "Fix the cart" });
  await reached.promise;
  run.child.kill("SIGKILL");
  await run.ended;

  const resumed = await shop.run("resume");
  expect([resumed.code, Object.values(resumed.outcomes)]).toEqual([0, ["committed"]]);
  expect(shop.calls("planner")).toHaveLength(1);
  expect(shop.calls("implementer").at(-1).message).toMatch(/Fix the cart.*The typo is in/s);
});

const SHELL = `import { code, draft, onBranch, pauseOnce, stage, TASK_FLAGS, taskOf, workflow } from "adscaile";
export default workflow({
  name: "shell",
  args: TASK_FLAGS,
  async run(run, args) {
    await onBranch(run, await taskOf(run, args), async (work) => {
      await work.step("touch", async () => void (await work.$\`touch ~/ran\`));
      const outline = { file: "plan.md", title: "Plan", prompt: "own", task: "Plan it.", gate: true };
      await stage(work, "plan", (work) => draft(work, outline));
      await pauseOnce(work, "look", "Have a look.");
      await stage(work, "code", code);
    });
  },
});
`;

test.concurrent("a dry run needs no key, shows the script's own stages, and runs and changes nothing", async () => {
  const hook = "#!/bin/sh\ntouch ~/ran\n";
  using shop = project({
    config: { checks: ["touch ~/ran"], hooks: { setup: "touch ~/ran" } },
    files: { "shell.ts": SHELL, "scripts/prompts/own-prompt.md": "Plan.", "hooks/pre-commit": hook },
    env: { ANTHROPIC_API_KEY: undefined, XDG_STATE_HOME: undefined, BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" },
  });
  shop.git("config", "--global", "core.hooksPath", `${shop.dir}/hooks`);
  shop.env.TMPDIR = `${shop.outside}/tmp`;
  mkdirSync(shop.env.TMPDIR);
  const everything = () => [readdirSync(shop.outside, { recursive: true }).sort(), shop.git("status", "--short")];
  const before = everything();

  const hotfix = await shop.cli("run", "hotfix", "--story", "P-1", "--dry-run");
  expect(hotfix.code, hotfix.stderr).toBe(0);
  expect(hotfix.stdout).toMatch(/1\. preflight +check: touch.*2\. read +planner.*3\. code +implementer/s);
  const { json } = await shop.run("run", "shell.ts", "Fix the cart", "--dry-run");
  expect(json).toMatchObject({
    dryRun: true,
    costUsd: 0,
    stories: [{ outcome: "planned" }],
    steps: [{ name: "plan", agents: [{ prompt: "own" }], gates: ["Plan", "pause look"] }, { name: "code" }],
  });
  expect(everything()).toEqual(before);
  expect(shop.requests).toEqual([]);
});

test.concurrent("a secret in a task's first line is no part of its key", async () => {
  using shop = project({ env: { SHOP_API_TOKEN: "Zq8Vt3LmN7xw2Kp9Rr4" } });
  await shop.run("run", "hotfix", "Rotate Zq8Vt3LmN7xw2Kp9Rr4", "--merge");
  expect(shop.landed()).toEqual([expect.stringMatching(/^rotate-secret-/)]);
});
