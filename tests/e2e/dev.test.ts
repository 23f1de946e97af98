import { expect, test } from "bun:test";
import { subtasksIn } from "../../lib/tasks/phase-file.ts";
import { approves, commits, fails, gate, rejects, say } from "../support/agents.ts";
import { hostedProject } from "../support/own-forge.ts";
import { has } from "../support/programs.ts";
import { branchOf, project } from "../support/project.ts";

const BRANCH = branchOf("cart");
const PANEL = ["security-review", "quality-review", "coverage-review"];
const DEV = ["run", "dev", "Add a cart", "--name", "cart"];

/** `scripts` answers by prompt, and gets the number of that prompt's call. */
function shopWith(scripts = {}, options = {}) {
  const usual = {
    read: () => [say("The brief.")],
    "task-plan": (nth) => [say(`Plan ${nth}.`)],
    learn: () => [say('<learned>{"notes":["Prices are in cents."]}</learned>')],
  };
  const answer = (call) => (scripts[call.prompt] ?? usual[call.prompt])?.(of(call.prompt).length);
  const shop = project({ stories: [], ...options, agents: { planner: answer, implementer: answer, reviewer: answer } });
  const of = (prompt) => shop.calls().filter((call) => call.prompt === prompt);
  /** The prompts so far, with each panel as one word. */
  const trail = () =>
    shop
      .calls()
      .map(({ prompt }) => (PANEL.includes(prompt) ? "r" : prompt))
      .join(" ")
      .replaceAll("r r r", "panel");
  return Object.assign(shop, {
    of,
    trail,
    ahead: (branch = BRANCH) => shop.git("rev-list", "--count", `main..${branch}`),
  });
}

const once = (first) => (nth) => (nth === 1 ? first : undefined);

test.concurrent("the clean path reviews three ways at once, ends on one commit, and teaches the next run", async () => {
  const together = gate(3);
  using shop = shopWith(Object.fromEntries(PANEL.map((prompt) => [prompt, together])));
  const result = await shop.run(...DEV, "--auto-commit");

  expect([result.code, result.outcomes, result.json.approvals]).toEqual([0, { cart: "committed" }, []]);
  expect(shop.trail()).toBe("read task-plan plan-review implement panel verify learn");
  expect(shop.of("implement")[0].message).toContain("Plan 1.");
  expect([shop.ahead(), shop.git("log", "-1", "--format=%s", BRANCH)]).toEqual([
    "1",
    expect.stringContaining("Add a cart"),
  ]);
  expect(result.stderr).toContain("Next: adscaile merge ");

  await shop.run("run", "dev", "Add a till", "--unattended");
  for (const prompt of ["read", "task-plan"]) expect(shop.of(prompt)[1].message).toContain("Prices are in cents.");
  expect((await shop.run("memory")).json.notes).toMatchObject([{ kind: "learned", text: "Prices are in cents." }]);
});

test.concurrent("a dry run shows each stage and the gate, and changes nothing", async () => {
  using shop = shopWith();
  const { code, json } = await shop.run(...DEV, "--dry-run");
  expect(code).toBe(0);
  expect(json.steps.map(({ name }) => name).join(" ")).toBe(
    "preflight read plan plan-review code review test verify commit learn",
  );
  expect(json.steps.flatMap(({ gates }) => gates)).toEqual(["The commit"]);
  expect([shop.calls(), shop.branches(), shop.has(".adscaile")]).toEqual([[], ["main"], false]);
});

test.concurrent("each gate sends the work back, and every fix is reviewed and tested", async () => {
  using shop = shopWith(
    {
      "plan-review": once(rejects("No test is planned")),
      "security-review": once(rejects("Injection")),
      "quality-review": () => approves({ severity: "medium", summary: "Wordy" }),
      verify: once(rejects("No total")),
      implement: (nth) => commits({ "cart.txt": nth < 3 ? `bug ${nth}` : `fine ${nth}` }),
    },
    { config: { checks: ["! grep -s bug cart.txt"] } },
  );
  expect((await shop.run(...DEV, "--auto-commit")).code).toBe(0);
  expect(shop.trail()).toBe(
    "read task-plan plan-review task-plan plan-review implement panel implement panel implement panel verify implement panel verify learn",
  );
  expect(shop.of("task-plan")[1].message).toContain("No test is planned");
  for (const [at, text] of ["Plan 2.", "Injection", "bug 2", "No total"].entries()) {
    expect(shop.of("implement")[at].message).toContain(text);
  }
  expect(shop.of("security-review")[1].message).toContain("Injection");

  const kept = shop.git("for-each-ref", "--format=%(refname)", "refs/adscaile/kept");
  expect([shop.ahead(), shop.ahead(kept)]).toEqual(["1", "4"]);
  expect(shop.tip(`${BRANCH}^{tree}`)).toBe(shop.tip(`${kept}^{tree}`));
});

test.concurrent.each([
  ["plan-review", "plan-review", 2],
  ["review", "coverage-review", 3],
  ["verify", "verify", 2],
])("the stage %s stops the run when %s has refused %d times", async (stage, prompt, cap) => {
  using shop = shopWith({ [prompt]: () => rejects("Never") });
  const { code, json } = await shop.run(...DEV, "--auto-commit");
  expect([code, shop.of(prompt).length, shop.of("learn")]).toEqual([1, cap, []]);
  expect(json.reason).toStartWith(`${stage}: it still does not pass after ${cap} rounds`);
});

test.concurrent("red checks stop the run: on the base before any call, and on the branch after three rounds", async () => {
  using shop = shopWith({}, { config: { checks: ["test ! -e cart.txt"] } });
  const { code, json } = await shop.run(...DEV);
  expect([code, shop.of("implement").length]).toEqual([1, 3]);
  expect(json.reason).toStartWith("test: it still does not pass after 3 rounds");

  const calls = shop.calls().length;
  shop.commit({ "cart.txt": "red" });
  expect([(await shop.run("run", "dev", "Other")).code, shop.calls().length]).toEqual([2, calls]);
});

test.concurrent("a fix whose review failed is reviewed on resume, though the checks now pass", async () => {
  let isDown = true;
  using shop = shopWith(
    {
      implement: (nth) => commits({ "cart.txt": nth === 1 ? "bug" : "fine" }),
      "security-review": (nth) => (nth > 1 && isDown ? fails("down") : undefined),
    },
    { config: { checks: ["! grep -s bug cart.txt"] } },
  );
  expect((await shop.run(...DEV, "--auto-commit")).code).toBe(1);
  const before = shop.of("security-review").length;
  isDown = false;
  expect((await shop.run("resume")).code).toBe(0);
  expect(shop.of("security-review")[before].message).toContain("+fine");
  expect(shop.of("implement")).toHaveLength(2);
});

test.concurrent("the squash waits for a person, whose rejection is fixed and judged, and a kill after it repeats nothing", async () => {
  const reached = Promise.withResolvers();
  const hang = () => {
    reached.resolve();
    return new Promise(() => {});
  };
  using shop = shopWith({ learn: (nth) => (nth === 1 ? hang() : [say('<learned>{"notes":[]}</learned>')]) });
  const first = await shop.run(...DEV);
  expect([first.code, first.stderr]).toEqual([3, expect.stringContaining("cart.txt | 1 +")]);

  await shop.cli("reject", "--reason", "Call it a basket");
  expect([(await shop.run("resume")).code, shop.ahead()]).toEqual([3, "2"]);
  for (const prompt of ["implement", "verify"]) expect(shop.of(prompt)[1].message).toContain("Call it a basket");

  await shop.cli("approve");
  const running = shop.start("resume");
  await reached.promise;
  running.child.kill("SIGKILL");
  await running.ended;
  const squashed = shop.tip(BRANCH);
  const last = await shop.run("resume");
  expect([last.code, shop.tip(BRANCH), shop.ahead()]).toEqual([0, squashed, "1"]);
  expect(last.json.approvals.map(({ state }) => state)).toEqual(["rejected", "approved"]);
  expect(shop.trail()).toBe("read task-plan plan-review implement panel verify implement panel verify learn learn");
});

test.concurrent.skipIf(!has("ssh-keygen"))(
  "a commit that joins the branch after the approval is asked about and reviewed, and the result is signed",
  async () => {
    using shop = shopWith();
    shop.sh(`ssh-keygen -q -t ed25519 -N '' -f ../key; git config gpg.format ssh
    git config user.signingkey ${shop.outside}/key; git config commit.gpgsign true`);
    await shop.run(...DEV);
    await shop.cli("approve");
    shop.git("switch", "--quiet", BRANCH);
    shop.commit({ "late.txt": "late\n" });
    shop.git("switch", "--quiet", "main");

    expect((await shop.run("resume")).code).toBe(3);
    await shop.cli("approve");
    expect([(await shop.run("resume")).code, shop.ahead()]).toEqual([0, "1"]);
    expect(shop.of("security-review")[1].message).toContain("late.txt");
    expect(shop.git("cat-file", "commit", BRANCH)).toContain("gpgsig");
  },
);

test.concurrent.each([
  ["a phase file", ["phase.md", "--name", "cart"]],
  ["a story with sub-tasks", ["--story", "cart"]],
])("%s is planned once, built task by task, and committed once", async (_, args) => {
  const phase =
    "\ufeff---\r\nPhase: 1\r\n---\r\n# Phase 1: Cart\r\n\r\n## TASKS\r\n1. Add\r\n2. Remove\r\n\r\n## Tests\r\n- all\r\n";
  const stories = { cart: { body: "## Tasks\n- [ ] Add\n- [ ] Remove" } };
  using shop = shopWith({}, { stories, files: { "phase.md": phase } });
  expect((await shop.run("run", "dev", ...args, "--auto-commit")).code).toBe(0);
  expect(shop.trail()).toBe("read task-plan plan-review implement panel implement panel verify learn");
  expect(shop.of("implement")[1].message).toContain("## Your sub-task\n```text\nRemove\n");
  expect([shop.ahead(), shop.git("log", "-1", "--format=%b", BRANCH)]).toEqual(["1", "- Add\n- Remove"]);
});

test.each([
  ["## Tasks\n1. a\n2) b\n---\nc", ["a", "b"]],
  ["## Tasks:\nIn order:\n- [x] a\n### More\n- [ ] b\n  - detail\n\n* c\n## Tests\n- d", ["b\n- detail", "c"]],
  ["```\n## Tasks\nx\ny\n```\n## Tasks\na\n<!-- b\nb -->\n```sh\n## no\n```\nc", ["a", "c"]],
  ["---\nphase: 2\n---\n## Tasks\n1. a", ["a"]],
  ["Fix it.\n## Tasks\n- a", []],
])("the sub-tasks of %j are %j", (text, tasks) => {
  expect(subtasksIn(text)).toEqual(tasks);
});

test("a phase with no open task, or too many, is refused", () => {
  expect(() => subtasksIn("---\nphase: 1\n---\n## Steps\n1. a")).toThrow("## Tasks");
  expect(() => subtasksIn(`## Tasks\n${"- a\n".repeat(101)}`)).toThrow("more than 100");
});

test.concurrent("a sub-task that changes nothing is named, and notes that cannot be read fail no run", async () => {
  using shop = shopWith({
    implement: (nth) => (nth === 2 ? [say("I found no way.")] : undefined),
    learn: () => [say("Nothing to note.")],
  });
  const result = await shop.run("run", "dev", "Cart\n\n## Tasks\n1. Add\n2. Remove", "--name", "cart", "--auto-commit");
  expect(result.outcomes).toEqual({ cart: "committed" });
  expect(result.stderr).toContain('Nothing changed for "Remove". The implementer said: I found no way.');
  expect(result.stderr).toContain("Going on without <learned>");
});

test.concurrent("a second squash leaves what is pushed as it is", async () => {
  const planner = ({ prompt }) => [say(prompt === "learn" ? '<learned>{"notes":[]}</learned>' : "A plan.")];
  const implementer = ({ nth }) => commits({ [`${nth}.txt`]: "work\n" });
  using shop = hostedProject({ stories: [], agents: { planner, implementer } });
  shop.sh(`perl -pi -e 's/adscaile\\.ts/dev.ts/' ${shop.script}`);
  await shop.night("Add a cart", "--name", "cart", "--auto-commit", "--pr");
  const first = shop.remote("rev-parse", BRANCH);
  await shop.night("Add a cart and a list", "--name", "cart", "--auto-commit", "--pr");

  expect(shop.remote("rev-parse", `${BRANCH}^`)).toBe(first);
  expect(shop.remoteFiles(BRANCH)).toContain("2.txt");
});
