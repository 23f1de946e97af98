import { expect, test } from "bun:test";
import { offered, plans, say } from "../support/agents.ts";
import { project, storyFile } from "../support/project.ts";

test.concurrent("a five-story graph is merged in dependency order, each story on top of its blockers", async () => {
  const stories = {
    "P-1": { blockedBy: ["P-2", "P-3"] },
    "P-2": { blockedBy: ["P-5"] },
    "P-3": { blockedBy: ["P-5"] },
    "P-4": { blockedBy: ["P-1"] },
    "P-5": {},
  };
  using shop = project({ stories });
  const result = await shop.workflow("adscaile", "--json");

  expect(result.code).toBe(0);
  expect(result.json).toMatchObject({ workflow: "adscaile", status: "done" });
  expect(result.json.costUsd).toBeGreaterThan(0);
  expect(shop.landed().toSorted()).toEqual(Object.keys(stories));
  for (const [key, { blockedBy = [] }] of Object.entries(stories)) {
    const merge = shop.git("log", "--first-parent", "--format=%H", `--grep=Adscaile-Story: ${key}`);
    for (const blocker of blockedBy) expect(shop.files(`${merge}^2`)).toContain(`${blocker}.txt`);
    expect(result.outcomes[key]).toBe("merged");
    expect(shop.status(key)).toBe("done");
  }
  expect(shop.branches()).toEqual(["main"]);
  expect(shop.git("status", "--porcelain")).toBe("");
});

test.concurrent("when no story is ready, no model is called", async () => {
  using shop = project({ stories: { "P-1": { status: "done" }, "P-2": { status: "blocked" } } });
  expect((await shop.run()).code).toBe(0);
  expect(shop.calls()).toEqual([]);
});

test.concurrent("--phasesOnly plan prints the order and changes nothing", async () => {
  using shop = project({ stories: { "P-1": { blockedBy: ["P-2"] }, "P-2": {} } });
  const before = shop.git("for-each-ref");
  const { code, output } = await shop.cli("--phasesOnly", "plan");

  expect(code).toBe(0);
  expect(output).toMatch(/Story P-2[\s\S]*Story P-1/);
  expect((await shop.run("--phases-only", "plan")).outcomes).toEqual({ "P-1": "planned", "P-2": "planned" });
  expect(shop.calls().map(({ role }) => role)).toEqual(["planner", "planner"]);
  expect(offered(shop.calls()[0]).find(({ key }) => key === "P-1").blockedBy).toEqual(["P-2"]);
  expect(shop.git("for-each-ref")).toBe(before);
  expect(shop.git("status", "--porcelain")).toBe("");
});

test.concurrent("a cycle, a missing blocker and a handed-back blocker leave stories waiting, with the reason", async () => {
  using shop = project({
    stories: {
      "P-1": { blockedBy: ["P-2"] },
      "P-2": { blockedBy: ["P-1"] },
      "P-3": { blockedBy: ["P-99"] },
      "P-4": { blockedBy: ["P-5"] },
      "P-5": { status: "blocked" },
      "P-6": {},
    },
  });
  const result = await shop.run();

  expect(result.code).toBe(0);
  for (const key of ["P-1", "P-2", "P-3", "P-4"]) expect(result.outcomes[key]).toBe("waiting");
  expect(result.story("P-1").reason).toMatch(/cycle/i);
  expect(result.story("P-3").reason).toContain("P-99");
  expect(result.story("P-4").reason).toContain("P-5");
  expect(shop.landed()).toEqual(["P-6"]);
});

test.concurrent("a parent with open children is not itself implemented", async () => {
  using shop = project({ stories: { "P-1": {}, "P-2": { parent: "P-1" } } });
  await shop.run("--maxIterations", "1");
  expect(shop.landed()).toEqual(["P-2"]);
  expect(shop.calls("implementer", "P-1")).toEqual([]);
});

test.concurrent("the planner can add a dependency, but neither drop one nor invent a story", async () => {
  using shop = project({
    stories: { "P-1": { blockedBy: ["P-2"] }, "P-2": {}, "P-3": {} },
    agents: { planner: () => plans({ key: "P-1", after: [] }, { key: "P-2", after: ["P-3"] }, "P-3", "P-77") },
  });
  const result = await shop.run();

  expect(shop.landed()).toEqual(["P-3", "P-2", "P-1"]);
  expect(result.stderr).toContain("P-77");
  expect(result.story("P-77")).toBeUndefined();
});

test.concurrent("a fenced plan is read, a repeated key counts once, and code names the branch", async () => {
  const plan = JSON.stringify({ stories: [{ key: "P-1", branch: "invented" }, { key: "P-1" }] });
  using shop = project({ agents: { planner: () => [say(`<plan>\n\`\`\`json\n${plan}\n\`\`\`\n</plan>`)] } });
  const result = await shop.run();

  expect(result.story("P-1")).toMatchObject({ outcome: "merged", branch: "adscaile/P-1/work" });
  expect(shop.calls().map(({ role }) => role)).toEqual(["planner", "implementer", "reviewer"]);
});

test.concurrent("a malformed plan is asked for again, with the error", async () => {
  using shop = project({ agents: { planner: ({ nth }) => nth === 1 && [say("<plan>{stories: oops}</plan>")] } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("planner")[1].message).toContain("{stories: oops}");
});

test.concurrent("a planner that only ever answers in prose fails the run: that is not an empty plan", async () => {
  using shop = project({ agents: { planner: () => [say("I would start with the first one.")] } });
  const result = await shop.run();

  expect(result.code).toBe(1);
  expect(result.json.status).toBe("failed");
  expect(shop.calls().map(({ role }) => role)).toEqual(["planner", "planner", "planner"]);
  expect(shop.status("P-1")).toBe("todo");
});

test.concurrent("an empty plan ends the run, and the stories wait", async () => {
  using shop = project({ agents: { planner: () => plans() } });
  const result = await shop.run();

  expect(result.code).toBe(0);
  expect(result.outcomes).toEqual({ "P-1": "waiting" });
  expect(shop.calls()).toHaveLength(1);
});

test.concurrent("--maxIterations bounds a planner that takes one story at a time", async () => {
  using shop = project({ stories: ["P-1", "P-2", "P-3"], agents: { planner: (call) => plans(offered(call)[0].key) } });
  expect((await shop.run("--maxIterations", "2")).json.iterations).toBe(2);
  expect(shop.landed()).toHaveLength(2);
});

test.concurrent("a story that is filed during the run is planned in the next iteration", async () => {
  using shop = project();
  shop.agents.reviewer = ({ story }) => story === "P-1" && shop.write({ "backlog/P-2.md": storyFile("P-2") });
  await shop.run();
  expect(shop.landed()).toEqual(["P-1", "P-2"]);
});

test.concurrent("--maxStories bounds the stories that one run starts", async () => {
  using shop = project({ stories: ["P-1", "P-2", "P-3"] });
  const result = await shop.run("--maxStories", "1");

  expect(result.code).toBe(0);
  expect(Object.values(result.outcomes).toSorted()).toEqual(["merged", "waiting", "waiting"]);
  expect(shop.calls("implementer")).toHaveLength(1);
});

test.concurrent("--story asks no planner, leaves a done story alone, and lets one with open blockers wait", async () => {
  using shop = project({
    stories: { "P-1": {}, "P-2": { status: "done" }, "P-3": { blockedBy: ["P-4"] }, "P-4": {} },
  });
  const result = await shop.run("--story", "P-1", "--story", "P-2", "--story", "P-3");

  expect(result.code).toBe(0);
  expect(result.outcomes).toMatchObject({ "P-1": "merged", "P-3": "waiting" });
  expect(shop.calls().map(({ role, story }) => `${role} ${story}`)).toEqual(["implementer P-1", "reviewer P-1"]);
});

test.concurrent("stories --json lists every story, with no model and no checks", async () => {
  using shop = project({
    stories: { "P-1": { status: "done" }, "P-2": { blockedBy: ["P-1"] }, 3: { status: "blocked" } },
    config: null,
    env: { ANTHROPIC_API_KEY: undefined },
  });
  const result = await shop.run("stories");

  expect(result.code).toBe(0);
  expect(result.story("P-1")).toMatchObject({ title: "Story P-1", done: true, ready: false, blockedBy: [] });
  expect(result.story("P-2")).toMatchObject({ done: false, ready: true, blockedBy: ["P-1"] });
  expect(result.story("3")).toMatchObject({ done: false, ready: false });
});
