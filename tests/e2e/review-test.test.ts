import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { approves, rejects, say } from "../support/agents.ts";
import { project } from "../support/project.ts";

const planner = ({ prompt }) => [say(prompt === "diagnose" ? "The total is off by one." : "The brief.")];
const shopWith = (options = {}) => project({ stories: [], ...options, agents: { planner, ...options.agents } });

/** All that belongs to the user. */
const stateOf = (shop) =>
  shop.sh("cksum .git/index; git for-each-ref; git --no-optional-locks status --porcelain; git diff-files -p");

function withChanges(shop) {
  shop.write({ "staged.txt": "staged\n", ".gitignore": "ignored.txt\n", "ignored.txt": "hidden words\n" });
  shop.git("add", "staged.txt");
  shop.write({ "README.md": "# Store\n", "new file.txt": "untracked\n" });
  return stateOf(shop);
}

test.concurrent("a review sees staged, unstaged and untracked changes, reports what blocks, and changes nothing", async () => {
  const reviewer = ({ prompt }) => (prompt === "security-review" ? rejects("Injection\u001b[2J") : approves());
  using shop = shopWith({ config: { checks: undefined }, agents: { reviewer } });
  const before = withChanges(shop);
  const { code, json, stderr } = await shop.run("run", "review");

  expect([code, json.findings]).toEqual([
    1,
    [{ severity: "high", summary: expect.stringContaining("[security] Injection") }],
  ]);
  expect(readFileSync(json.document, "utf8")).toContain("- high: [security] Injection\n");
  expect(stderr).toContain("Next: adscaile run review");
  expect(shop.calls()).toHaveLength(4);
  for (const { message } of shop.calls()) {
    for (const line of ["+staged", "+# Store", "+untracked"]) expect(message).toContain(line);
    expect(message).not.toContain("hidden words");
  }
  expect((await shop.cli("run", "review", "Rename it")).stdout).toContain("- high: [security] Injection\n");
  expect(stateOf(shop)).toBe(before);
});

test.concurrent("a branch and a range are judged from where they left the base", async () => {
  using shop = shopWith();
  shop.git("switch", "--quiet", "--create", "feature");
  shop.commit({ "feature.txt": "feature\n" });
  shop.git("switch", "--quiet", "main");
  shop.commit({ "later.txt": "later\n" });
  for (const args of [["feature"], ["--range", "main..feature"]]) {
    const { code, json } = await shop.run("run", "review", ...args);
    expect([code, json.findings]).toEqual([0, []]);
    expect(shop.calls().at(-1).message).toContain("+feature");
    expect(shop.calls().at(-1).message).not.toContain("later.txt");
  }
  expect(shop.branches()).toEqual(["feature", "main"]);
});

test.concurrent("nothing to review is said plainly, and a bad revision is a usage error", async () => {
  using shop = shopWith();
  const clean = await shop.cli("run", "review");
  expect([clean.code, clean.stdout]).toEqual([0, expect.stringContaining("nothing to review")]);
  for (const arg of ["--branch=nope", "--branch=--output=out", "--branch=^main", "--range=main", "main..nope"]) {
    const { code, stderr } = await shop.cli("run", "review", arg);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/no branch or commit|is no range/)]);
  }
  expect([shop.calls(), shop.git("status", "--porcelain")]).toEqual([[], ""]);
});

test.concurrent.each([
  ["review", { checks: undefined }],
  ["test", { checks: ["false"] }],
])("a dry run of %s writes not even an object", async (name, config) => {
  using shop = shopWith({ config });
  const before = [withChanges(shop), shop.git("count-objects")];
  const { code, json } = await shop.run("run", name, "--dry-run");
  expect([code, json.steps.map((step) => step.name)]).toEqual([0, ["read", name]]);
  expect([stateOf(shop), shop.git("count-objects")]).toEqual(before);
  expect([shop.calls(), shop.has(".adscaile")]).toEqual([[], false]);
});

test.concurrent.each([
  ["review", "reviewer", "SIGKILL"],
  ["review", "reviewer", "SIGINT"],
  ["test", "planner", "SIGKILL"],
  ["test", "planner", "SIGINT"],
])("%s, stopped in its %s by %s, resumes on the same files and does not read again", async (name, role, signal) => {
  using shop = shopWith({ config: { checks: ["false"] } });
  withChanges(shop);
  const reached = Promise.withResolvers();
  shop.agents[role] = (call) => {
    if (call.prompt === "read-change") return planner(call);
    reached.resolve();
    return new Promise(() => {});
  };
  const running = shop.start("run", name);
  await reached.promise;
  running.child.kill(signal);
  await running.ended;

  Object.assign(shop.agents, { planner, reviewer: () => rejects("No") });
  shop.write({ "README.md": "# Market\n" });
  const { code, json } = await shop.run("resume");
  expect([code, json.findings[0].severity]).toEqual([1, "high"]);
  expect(shop.calls().filter(({ prompt }) => prompt === "read-change")).toHaveLength(1);
  expect(shop.calls().at(-1).message).toContain("+# Store");
});

test.concurrent("test runs every check on the working changes, and explains the red ones", async () => {
  const checks = ["touch litter; ! grep Store README.md", "true", "test ! -e 'new file.txt'"];
  using shop = shopWith({ config: { checks } });
  const before = withChanges(shop);
  const red = await shop.run("run", "test");
  expect([red.code, red.json.findings.length]).toEqual([1, 2]);
  expect(red.json.conclusion).toMatch(/1 of 3 passed.*off by one/s);
  expect(shop.calls().at(-1).message).toContain("## The failing checks");

  const green = await shop.cli("run", "test", "--branch", "main");
  expect([green.code, green.stdout]).toEqual([0, expect.stringContaining("3 of 3 passed")]);
  expect(shop.calls().map(({ prompt }) => prompt)).toEqual(["read-change", "diagnose", "read-change"]);
  expect(stateOf(shop)).toBe(before);
});

test.concurrent("test with no checks is a usage error", async () => {
  using shop = shopWith({ config: { checks: [] } });
  const { code, stderr } = await shop.cli("run", "test");
  expect([code, stderr, shop.calls()]).toEqual([2, expect.stringContaining("nothing to run"), []]);
});

test.concurrent("review works on a detached HEAD, as in CI", async () => {
  using shop = project({ agents: { planner: () => [say("A brief.")] } });
  shop.commit({ "a.txt": "a\n" });
  shop.git("checkout", "--quiet", "--detach");
  const result = await shop.run("run", "review", "--range", "HEAD~1..HEAD");
  expect([result.code, result.json.status]).toEqual([0, "done"]);
  expect(shop.calls("reviewer")[0].message).toContain("a.txt");
});
