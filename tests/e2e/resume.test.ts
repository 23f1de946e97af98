import { expect, test } from "bun:test";
import { bash, say, write } from "../support/agents.ts";
import { branchOf, project } from "../support/project.ts";

/** A run whose first call of a role for P-1 never ends. The implementer has written a file by then. */
async function stuckAt(role, options = {}) {
  const shop = project(options);
  const mark = `${shop.outside}/reached`;
  const hang = bash(`touch ${mark}; sleep 600`);
  const reached = Promise.withResolvers();
  shop.agents[role] = ({ nth, story }) => {
    if (nth > 1 || story !== "P-1") return;
    if (role === "implementer") return [write("half.txt", "half\n"), hang, write("rest.txt", "rest\n"), say("Done.")];
    reached.resolve();
    return new Promise(() => {});
  };
  const run = shop.start("--json");
  if (role === "implementer") while (!(await Bun.file(mark).exists())) await Bun.sleep(20);
  else await reached.promise;
  return [shop, run];
}

test.concurrent("a second runner is refused, other commands work beside a run, and stop pauses it", async () => {
  const [made, first] = await stuckAt("implementer");
  using shop = made;
  const { json: status } = await shop.run("status");
  expect(status).toMatchObject({ status: "running", stories: [{ key: "P-1", outcome: "waiting" }] });
  const second = await shop.cli();
  expect(second.code).toBe(2);
  expect(second.stderr).toContain(`${status.run} (process ${first.child.pid})`);
  expect((await shop.cli("logs")).stdout).toContain("asking the implementer");
  expect((await shop.run("stories")).json.stories).toHaveLength(1);

  expect((await shop.run("stop")).json).toEqual({ run: status.run, stopped: true });
  const stopped = await first.ended;
  expect([stopped.code, stopped.json.status]).toEqual([3, "paused"]);
  expect(shop.files(branchOf("P-1"))).toContain("half.txt");

  const resumed = await shop.run("resume");
  expect([resumed.code, resumed.json.run, resumed.outcomes]).toEqual([0, status.run, { "P-1": "merged" }]);
  expect(shop.files()).toEqual(expect.arrayContaining(["half.txt", "rest.txt"]));
  expect(shop.calls().map(({ role }) => role)).toEqual(["planner", "implementer", "reviewer"]);
  expect((await shop.cli("resume")).stderr).toContain("nothing to resume");
});

test.concurrent("Ctrl-C ends with 130, blames no story, and says how to resume", async () => {
  const [made, run] = await stuckAt("reviewer");
  using shop = made;
  run.child.kill("SIGINT");
  const { code, stderr, outcomes, json } = await run.ended;
  expect([code, outcomes]).toEqual([130, { "P-1": "waiting" }]);
  expect(stderr).toContain(`Next: adscaile resume ${json.run}`);
  expect((await shop.run("resume")).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")).toHaveLength(1);
});

async function killedInReview(options) {
  const [shop, run] = await stuckAt("reviewer", options);
  run.child.kill("SIGKILL");
  await run.ended;
  return shop;
}

test.concurrent("a killed run shows as paused, and a base that moved meanwhile is merged with", async () => {
  using shop = await killedInReview();
  expect((await shop.run("status")).json.status).toBe("paused");
  shop.commit({ "theirs.txt": "x\n" });
  expect((await shop.run("resume")).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.files()).toEqual(expect.arrayContaining(["theirs.txt", "P-1.txt"]));
  expect(shop.git("status", "--short")).toBe("");
});

test.concurrent("a ticket that was closed after a crash is not merged, and keeps its branch", async () => {
  using shop = await killedInReview();
  shop.write({ "backlog/P-1.md": shop.read("backlog/P-1.md").replace("in-progress", "done") });
  expect((await shop.run("resume")).code).toBe(0);
  expect([shop.landed(), shop.status("P-1")]).toEqual([[], "done"]);
  expect(shop.files(branchOf("P-1"))).toContain("P-1.txt");
});

test.concurrent("a branch that was deleted after a crash is made anew", async () => {
  using shop = await killedInReview();
  shop.git("update-ref", "-d", `refs/heads/${branchOf("P-1")}`);
  const { outcomes, output } = await shop.run("resume");
  expect(outcomes, output).toEqual({ "P-1": "merged" });
  expect(shop.files()).toContain("P-1.txt");
});

test.concurrent("a slot that was deleted after a crash is made anew", async () => {
  using shop = await killedInReview();
  shop.sh(`rm -rf ${shop.outside}/state/adscaile/*/slot-1`);
  const { outcomes, output } = await shop.run("resume");
  expect(outcomes, output).toEqual({ "P-1": "merged" });
});

test.concurrent.each([
  ["merged", `git merge --no-edit ${branchOf("P-1")}`],
  ["squashed", `git merge --squash ${branchOf("P-1")} && git commit -m Squashed`],
  ["merged and deleted", `git merge --no-edit ${branchOf("P-1")} && git branch -D ${branchOf("P-1")}`],
])("a reviewed branch that a person %s closes its ticket, with no agent", async (_, byHand) => {
  using shop = project();
  await shop.run("--merge", "manual");
  const before = shop.calls().length;
  shop.sh(byHand);
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect([shop.status("P-1"), shop.calls().length, shop.branches()]).toEqual(["done", before, ["main"]]);
});

test.concurrent("a ticket whose text changed after the review is worked on and reviewed again", async () => {
  using shop = project();
  await shop.run("--merge", "manual");
  shop.commit({ "backlog/P-1.md": `${shop.read("backlog/P-1.md")}\nAnd one more thing.\n` });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("reviewer").at(-1).message).toContain("one more thing");
});

test.concurrent("clean removes old logs and slots, and never unmerged work", async () => {
  const [made, run] = await stuckAt("implementer");
  using shop = made;
  expect((await shop.cli("clean", "--slots")).code).toBe(2);
  run.child.kill("SIGKILL");
  await run.ended;
  const { json } = await shop.run("clean", "--slots", "--olderThan", "0");
  expect(json).toMatchObject({ runs: [], slots: [expect.stringContaining("slot-1")] });
  expect(shop.files(branchOf("P-1"))).toContain("half.txt");
  expect(shop.git("worktree", "list").split("\n")).toHaveLength(1);

  const { json: night } = await shop.run("resume");
  expect((await shop.run("clean")).json.runs).toEqual([]);
  expect((await shop.run("clean", "--olderThan", "0")).json.runs).toEqual([night.run]);
  expect(shop.has(`.adscaile/runs/${night.run}`)).toBe(false);
});
