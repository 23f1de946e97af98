// What an agent leaves when its call ends with no result: it gives up, or the runner dies.
import { expect, test } from "bun:test";
import { bash, rejects, say } from "../support/agents.ts";
import { CLI } from "../support/cli.ts";
import { hostedProject } from "../support/own-forge.ts";
import { branchOf, project } from "../support/project.ts";

const COMMIT = "git add -A; git commit -qm Work";
const does = (line) => [bash(line), say("Done.")];
const givesUp = (line) => [bash(line), say("<blocked>No.</blocked>")];

/** Starts a run, and kills it once the role's first call has run this line. Later calls do nothing. */
async function killAfter(shop, role, line) {
  const { promise: reached, resolve } = Promise.withResolvers();
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Promise(resolve) });
  const waits = `"${process.execPath}" -e 'await fetch("${server.url}")'`;
  shop.agents[role] = () => does(`${line}; ${waits}`);
  const run = shop.launch(CLI, []);
  await reached;
  run.child.kill("SIGKILL");
  await run.ended;
  server.stop(true);
  shop.agents[role] = () => [say("Done.")];
}

const LOCKFILE = {
  stories: ["P-1", "P-2"],
  files: { ".gitattributes": "a.lock -merge\n", "a.lock": "" },
};
const addsLine = ({ story, nth }) => does(nth === 1 ? `echo ${story} >> a.lock` : "true");

test.concurrent.each([
  ["a new run", []],
  ["a resume", ["resume"]],
])("a conflict without markers outlives a kill, and %s does not land it", async (_, args) => {
  using shop = project({ ...LOCKFILE, agents: { implementer: addsLine } });
  await shop.run("--merge", "manual");
  await shop.run("merge", "P-1");
  await killAfter(shop, "merger", "true");

  expect((await shop.run(...args)).story("P-2").reason).toContain("left a conflict in a.lock");
  expect(shop.git("show", "main:a.lock")).toBe("P-1");
});

test.concurrent("a conflict that was given up is not pushed, and goes to the merger again", async () => {
  const merger = ({ nth }) => [givesUp("true"), does("true"), does("echo P-1 >> a.lock")][nth - 1];
  using shop = hostedProject({ ...LOCKFILE, agents: { implementer: addsLine, merger } });
  await shop.night("--merge", "manual");
  const pushed = shop.remote("rev-parse", branchOf("P-2"));
  shop.forge.merge(shop.forge.pullOf("P-1"));
  await shop.night();
  expect(shop.remote("rev-parse", branchOf("P-2"))).toBe(pushed);
  expect(shop.forge.pullOf("P-2").draft).toBe(true);

  shop.someone("main", `touch other; ${COMMIT}`);
  await shop.night("--story", "P-2");
  expect(shop.remote("show", "main:a.lock")).toBe("P-2\nP-1");
});

test.concurrent("a hook's file that was committed before a kill does not land", async () => {
  using shop = project({ config: { hooks: { setup: "echo made > hook.txt" } } });
  await killAfter(shop, "implementer", `touch a; ${COMMIT}`);

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.git("log", "--name-only", "main")).not.toContain("hook.txt");
});

test.concurrent("a stash that was popped before a kill is put back by a new run, and does not land", async () => {
  using shop = project();
  shop.sh("echo idea > idea.txt; git add idea.txt; git stash -q");
  await killAfter(shop, "implementer", `git stash pop; ${COMMIT}`);

  expect((await shop.run()).outcomes).toEqual({ "P-1": "blocked" });
  expect(shop.git("stash", "show", "--name-only")).toBe("idea.txt");
});

test.concurrent.each([
  ["touch bad", false],
  ["touch bad; git add bad; git commit -nm Work", false],
  ["touch good", true],
])("work that is handed back is pushed only if the commit hook accepts it: %s", async (line, isPushed) => {
  using shop = hostedProject({ agents: { implementer: () => givesUp(line) } });
  shop.write({ ".git/hooks/pre-commit": "#!/bin/sh\ntest ! -e bad\n" });
  await shop.night();
  expect(shop.remote("branch", "--list", branchOf("P-1")) !== "").toBe(isPushed);
});

test.concurrent("an agent's amend of a pushed commit reaches the pull request, with no force", async () => {
  const implementer = ({ nth }) => does(nth === 1 ? "echo wrong > a" : "echo right > a; git commit -qa --amend -m Fix");
  using shop = hostedProject({ agents: { implementer, reviewer: ({ nth }) => nth === 1 && rejects("Wrong") } });
  shop.remote("config", "receive.denyNonFastForwards", "true");

  expect((await shop.night("--openPrAfterImpl")).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.remote("show", "main:a")).toBe("right");
});

test.concurrent("a pushed branch that was rewritten here is handed back with a cure that works", async () => {
  using shop = hostedProject({ agents: { implementer: ({ nth }) => does(nth === 1 ? "echo wrong > a" : "true") } });
  await shop.night("--merge", "manual");
  const onBranch = (line) => shop.sh(`git switch -q ${branchOf("P-1")}; ${line}; git switch -q main`);
  onBranch("echo right > a; git commit -q --amend -m Fix a");
  const [, cure] = (await shop.night()).story("P-1").reason.match(/`(git merge .*)`/);

  onBranch(`${cure} --no-edit`);
  await shop.night("--story", "P-1");
  expect(shop.remote("show", "main:a")).toBe("right");
});

test.concurrent("a stash that the person drops after a pause stays dropped", async () => {
  const refusal = { status: 401, error: { type: "authentication_error", message: "invalid x-api-key" } };
  using shop = project({ agents: { implementer: ({ nth }) => nth === 1 && [refusal] } });
  shop.sh("echo idea > idea.txt; git add idea.txt; git stash -q");
  expect((await shop.run()).code).toBe(3);
  shop.git("stash", "drop");

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.git("stash", "list")).toBe("");
});

test.concurrent("a person may finish a merge by amending it", async () => {
  using shop = project({ ...LOCKFILE, agents: { implementer: addsLine, merger: () => givesUp("true") } });
  await shop.run("--merge", "batch");
  shop.sh(
    `git switch -q ${branchOf("P-2")}; echo P-1 >> a.lock; git commit -q --amend --no-edit a.lock; git switch -q -`,
  );

  expect((await shop.run("--story", "P-2")).outcomes).toEqual({ "P-2": "merged" });
  expect(shop.calls("merger")).toHaveLength(1);
});

test.concurrent.each([
  ["a commit of other files does not resolve", `touch notes; ${COMMIT}`, "blocked"],
  ["an empty commit resolves", "git commit -q --allow-empty -m Keep", "merged"],
])("%s a conflict that was given up", async (_, line, outcome) => {
  const merger = ({ nth }) => (nth === 1 ? givesUp("echo note >> backlog/P-2.md") : does(line));
  using shop = project({ ...LOCKFILE, agents: { implementer: addsLine, merger } });
  await shop.run("--merge", "batch");

  expect((await shop.run("--story", "P-2")).outcomes).toEqual({ "P-2": outcome });
  expect(shop.calls("merger")[1].message).toContain("make an empty commit");
});

const AMENDS = "echo right > a; git commit -qa --amend -m Fix";

test.concurrent.each([
  ["is refused", does(`${AMENDS}; git clone -q . other`)],
  ["gives up", givesUp(AMENDS)],
])("an amend of a pushed commit reaches the pull request, though that call %s", async (_, slip) => {
  const implementer = ({ nth }) => [does("echo wrong > a"), slip][nth - 1] ?? does("rm -rf other");
  using shop = hostedProject({ agents: { implementer, reviewer: ({ nth }) => nth === 1 && rejects("Wrong") } });
  shop.remote("config", "receive.denyNonFastForwards", "true");
  await shop.night("--openPrAfterImpl");
  await shop.night("--story", "P-1");

  expect(shop.remote("show", "main:a")).toBe("right");
});

test.concurrent.each([
  ["a new run", []],
  ["a resume", ["resume"]],
])("markers that break the setup hook outlive a kill, and %s calls the merger", async (_, args) => {
  const config = { hooks: { setup: "! grep '^<<' a.lock" } };
  using shop = project({ ...LOCKFILE, files: { "a.lock": "" }, config, agents: { implementer: addsLine } });
  await shop.run("--merge", "manual");
  await shop.run("merge", "P-1");
  await killAfter(shop, "merger", "true");
  shop.agents.merger = () => does("echo both > a.lock");

  expect((await shop.run(...args)).outcomes).toMatchObject({ "P-2": "merged" });
  expect(shop.git("show", "main:a.lock")).toBe("both");
});

test.concurrent.each([
  ["the implementer mends it", "rm broken", "merged"],
  ["it does not land unmended", "true", "blocked"],
])("unfinished work breaks the setup hook, and %s", async (_, line, outcome) => {
  const implementer = ({ nth }) => (nth === 1 ? givesUp("touch a broken") : does(line));
  using shop = project({ config: { hooks: { setup: "test ! -e broken" } }, agents: { implementer } });
  await shop.run();
  shop.commit({ other: "" });
  expect((await shop.run("--story", "P-1")).outcomes).toEqual({ "P-1": outcome });
});

test.concurrent("a story that was handed back gets the setup script that the base has gained since", async () => {
  const config = { hooks: { setup: "test ! -e ../../needed || sh setup.sh" }, workspace: { path: "../slots" } };
  using shop = project({ config, agents: { implementer: ({ nth }) => (nth === 1 ? givesUp : does)("touch a") } });
  await shop.run();
  shop.sh("touch ../needed");
  shop.commit({ "setup.sh": "true\n" });

  const { outcomes, stderr } = await shop.run("--story", "P-1");
  expect(outcomes).toEqual({ "P-1": "merged" });
  expect(stderr).toContain("works on the base");
});

test.concurrent("no implementer is called on old work where the setup hook fails on the base too", async () => {
  const config = { hooks: { setup: "test ! -e ../../down" }, workspace: { path: "../slots" } };
  using shop = project({ config, agents: { implementer: () => givesUp("touch a") } });
  await shop.run();
  shop.sh("touch ../down");

  expect((await shop.run("--story", "P-1")).stderr).toContain("the setup hook exited with code 1");
  expect(shop.calls("implementer")).toHaveLength(1);
});

test.concurrent("a setup hook that has failed on the branch is not skipped because it worked on the base", async () => {
  const hooks = { setup: "test ! -e broken", setupWhenChanged: ["README.md"] };
  const implementer = ({ nth }) => (nth === 1 ? givesUp : does)("touch broken");
  using shop = project({ config: { hooks, checks: [] }, agents: { implementer } });
  await shop.run();
  await shop.cli("clean", "--slots");

  expect((await shop.run("--story", "P-1")).story("P-1").reason).toContain("the setup hook exited with code 1");
});

test.concurrent.each([
  ["gives up", givesUp("echo precious > settings")],
  ["only stages it", does("touch a; echo precious > settings; git add -A")],
])("an edit to a hook's file is kept if the agent %s", async (_, steps) => {
  const config = { hooks: { setup: "echo default > settings" }, workspace: { path: "../slots" } };
  using shop = project({ config, agents: { implementer: () => steps } });
  await shop.run();
  expect(shop.sh("cat ../slots/kept/slot-*/settings")).toContain("precious");
});

test.concurrent("an amend that is handed back is pushed as a commit on top", async () => {
  const implementer = ({ nth }) => (nth === 1 ? does("echo wrong > a") : givesUp(AMENDS));
  using shop = hostedProject({ agents: { implementer, reviewer: () => rejects("Wrong") } });
  await shop.night("--openPrAfterImpl");
  expect(shop.remote("show", `${branchOf("P-1")}:a`, `${branchOf("P-1")}~:a`)).toBe("right\nwrong");
});

test.concurrent.each([
  [
    "merges again and takes the base's version",
    `touch other; ${COMMIT}; git switch -q ${branchOf("P-2")}; git merge -q --no-commit main
     git checkout main a.lock; git commit -qm Merge; git switch -q main`,
  ],
  ["puts the story's version on the base", `git checkout ${branchOf("P-2")} a.lock; git commit -qm Same a.lock`],
])("a conflict that was given up ends when a person %s", async (_, line) => {
  const implementer = ({ story, nth }) => does(nth === 1 ? `echo ${story} >> a.lock; touch ${story}` : "true");
  using shop = project({ ...LOCKFILE, agents: { implementer, merger: () => givesUp("true") } });
  await shop.run("--merge", "batch");
  shop.sh(line);
  expect((await shop.run("--story", "P-2")).outcomes).toEqual({ "P-2": "merged" });
});
