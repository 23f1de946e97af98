import { expect, test } from "bun:test";
import { approves, bash, say, write } from "../support/agents.ts";
import { project } from "../support/project.ts";

const modelsOf = (shop) => shop.calls().map(({ role, model }) => `${role} ${model}`);

test.concurrent("a clean story costs one call of each role, on its own tier, and ends in a table", async () => {
  using shop = project();
  const { code, stdout } = await shop.cli();

  expect(code).toBe(0);
  expect(modelsOf(shop).join("\n")).toMatch(/^planner .*sonnet.*\nimplementer .*sonnet.*\nreviewer .*opus.*$/);
  expect(shop.calls("implementer")[0].message).toContain("BRANCH: adscaile/P-1/work");
  expect(stdout).toMatch(/P-1.*merged.*\$\d/);
});

test.concurrent("--model takes a tier or an id, and wins over the configuration", async () => {
  using shop = project({ config: { roles: { planner: { model: "haiku" }, reviewer: { model: "haiku" } } } });
  await shop.run("--model", "implementer=opus", "--model", "reviewer=claude-sonnet-4-5");
  expect(modelsOf(shop).join("\n")).toMatch(/^planner .*haiku.*\nimplementer .*opus.*\nreviewer claude-sonnet-4-5$/);
});

test.concurrent("a repository's own prompt wins, and reaches the agent through Read", async () => {
  using shop = project({ files: { "scripts/prompts/review-prompt.md": "Mind the {{house}} style.\n" } });
  await shop.run();

  const [review] = shop.calls("reviewer");
  expect(review.message).not.toContain("{{house}}");
  expect(review.results.join()).toContain("Mind the {{house}} style.");
  expect(shop.calls("implementer")[0].results[0]).toMatch(/test/i);
});

test.concurrent("what a reviewer writes does not land", async () => {
  const reviewer = () => [write("a.txt", "a\n"), bash("echo b > b.txt; git add b.txt; git commit -m B"), ...approves()];
  using shop = project({ agents: { reviewer } });
  await shop.run();
  expect(shop.files().filter((path) => path.endsWith(".txt"))).toEqual(["P-1.txt"]);
});

test.concurrent("agents and checks get the variables that the configuration lists, and no others", async () => {
  using shop = project({
    files: { ".gitignore": ".env\n", ".env": "DB_PASSWORD=canary-in-file\n" },
    env: { DEPLOY_TOKEN: "canary-in-shell", CLAUDECODE: "canary-marker", SHOP_REGION: "north" },
    config: { env: ["SHOP_REGION"], checks: ["! env | grep -e canary -e ANTHROPIC"] },
    agents: { implementer: () => [bash("env > env.txt"), say("Done.")] },
  });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.read("env.txt")).toContain("SHOP_REGION=north");
  expect(shop.read("env.txt")).not.toMatch(/canary|ANTHROPIC/);
});

const commandAgent = (implement) => ({
  config: { agent: { backend: "command", command: ["./agent.sh"] } },
  env: { ANTHROPIC_API_KEY: undefined },
  files: {
    "scripts/prompts/implement-prompt.md": "Work test first, please.\n",
    "agent.sh": `#!/bin/sh
case $ADSCAILE_ROLE in
  planner) echo '<plan>{"stories":[{"key":"P-1"}]}</plan>' ;;
  implementer) ${implement} ;;
  reviewer) echo '<review>{"verdict":"approve"}</review>' ;;
esac
`,
  },
});

test.concurrent("the command backend gets the whole prompt on standard input, and needs no key", async () => {
  using shop = project(commandAgent('cat > prompt.txt; echo "$ADSCAILE_STORY $ADSCAILE_MODEL" > who.txt'));

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.read("prompt.txt")).toContain("Add the file P-1.txt.");
  expect(shop.read("prompt.txt")).toContain("Work test first, please.");
  expect(shop.read("who.txt")).toMatch(/^P-1 .*sonnet/);
  expect(shop.calls()).toEqual([]);
});

test.concurrent("a command that does not exit 0 has failed, whatever it wrote, and the reason says how", async () => {
  using shop = project(commandAgent("echo half > cart.txt; echo Done.; exit 7"));
  const story = (await shop.run()).story("P-1");

  expect(story).toMatchObject({ outcome: "blocked", reason: expect.stringMatching(/\b7\b/) });
  expect(shop.files(story.branch)).toContain("cart.txt");
});
