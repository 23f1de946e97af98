import { expect, test } from "bun:test";
import { answers, approves, commits, say } from "../support/agents.ts";
import { hostedProject } from "../support/own-forge.ts";
import { project } from "../support/project.ts";

const stories = { "P-1": { body: "## Acceptance criteria\n\n- [ ] It adds\n- [ ] It rounds" } };
const met = (id, where = "P-1.txt:1") => ({ id, met: true, where });
const approval = (...criteria) => answers("review", { verdict: "approve", criteria });

test.concurrent("an unmet criterion goes back to the implementer, and gaps in an approval to the reviewer", async () => {
  const reviews = [
    approval(met("AC1"), { id: "AC2", met: false }),
    approval(met("AC1", "made-up.ts:3")),
    approval(met("AC1"), met("AC2")),
  ];
  using shop = project({
    stories,
    config: { criteria: "require" },
    agents: { reviewer: ({ nth }) => reviews[nth - 1] },
  });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });

  const [first, fix, ...more] = shop.calls("implementer");
  expect(first.message).toContain("AC1: It adds\nAC2: It rounds");
  expect(fix.message).toContain("AC2 is not met: It rounds");
  expect(more).toEqual([]);
  expect(shop.calls("reviewer")[2].message).toMatch(/entry in "criteria" for AC2.*no file made-up\.ts/s);
  const life = JSON.parse((await shop.run("show", "P-1")).stdout);
  expect(life.criteria).toEqual([
    { ...met("AC1"), text: "It adds" },
    { ...met("AC2"), text: "It rounds" },
  ]);
  expect(life.approval.unverified).toBe(false);
});

test.concurrent("the morning shows a bare approval, what is not done, and a finding that can become a story", async () => {
  const summary = say('<summary>{"done":"It adds","notDone":["The rounding"]}</summary>');
  using shop = project({
    stories,
    agents: {
      implementer: () => [...commits({ "a.txt": "a\n" }).slice(0, -1), summary],
      reviewer: () => approves({ severity: "low", summary: "The name misleads" }),
    },
  });
  await shop.run();
  expect(shop.calls("reviewer")[0].message).toContain("Not done: The rounding");
  const { stdout } = await shop.cli("report", "--format", "md", "--out", "-");
  for (const words of [
    "no verdict on AC1, AC2",
    "| AC2: It rounds | unverified |",
    "NOT DONE",
    "adscaile follow-up P-1 1",
  ])
    expect(stdout).toContain(words);

  await shop.run("follow-up", "P-1", "1");
  expect(JSON.parse((await shop.run("follow-up", "P-1", "1")).stdout).key).toBe("P-1-follow-up-1");
  expect(shop.read("backlog/P-1-follow-up-1.md")).toContain("The name misleads");
  await shop.run();
  expect(shop.calls("implementer")).toHaveLength(1);
});

test.concurrent("a task's review gives the verdicts that are required, and its hold reaches the inbox", async () => {
  const held = answers("review", { verdict: "approve", criteria: [met("AC1"), met("AC2")], hold: "Which rate?" });
  using shop = project({
    stories,
    config: { criteria: "require" },
    agents: {
      planner: () => [say("Add the file.")],
      implementer: ({ prompt }) => (prompt === "verify-plan" ? held : undefined),
    },
  });
  await shop.run("run", "plan-execute", "--story", "P-1");
  const { items } = JSON.parse((await shop.run("inbox")).stdout);
  expect(items).toMatchObject([{ key: "P-1", need: "approval", text: expect.stringContaining("Which rate?") }]);
});

test.concurrent("a pull request has the table, from the usual reviewer under require too", async () => {
  const implementer = () => [...commits({ "a.txt": "a\n" }).slice(0, -1), say("NOT DONE: the docs, for @kim")];
  using shop = hostedProject({ stories, config: { criteria: "require" }, agents: { implementer } });
  await shop.night("--merge", "manual");
  const [{ body }] = shop.forge.pulls;
  expect(body).toContain("| AC2: It rounds | met |");
  expect(body).toMatch(/## Not done\n.*\n\n```text\nNOT DONE: the docs/);
  expect(shop.calls("reviewer")).toHaveLength(1);
});

test.concurrent("the next reviewer gets the hold, the prose and the dispute once, and a hold of None is none", async () => {
  const reviews = [
    answers("review", {
      verdict: "changes",
      criteria: [{ text: "It keeps the sign", met: true }],
      findings: [{ severity: "high", summary: "It overflows" }],
      hold: "Which rate?",
    }),
    answers("review", { verdict: "approve", hold: "None." }),
  ];
  using shop = project({
    stories,
    agents: {
      planner: () => answers("plan", { stories: [{ key: "P-1", question: "N/A", tooLarge: "no" }] }),
      implementer: ({ nth }) => (nth === 2 ? [say("The finding is mistaken.")] : undefined),
      reviewer: ({ nth }) => reviews[nth - 1],
    },
  });
  expect((await shop.cli("show", "P-1")).stdout).toContain("[open] AC1");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  const { message } = shop.calls("reviewer")[1];
  expect(message).toMatch(/- It keeps the sign.*Which rate\?/s);
  expect(message.split("The finding is mistaken.")).toHaveLength(2);
  expect(message).toContain('"line":NUMBER},…]}</review>');
  expect(JSON.parse((await shop.run("show", "P-1")).stdout).thread).toEqual([]);
});

test.concurrent("an approval with a serious finding under another name is asked for again", async () => {
  const issues = [{ severity: "Critical", summary: "Data is lost" }];
  using shop = project({ agents: { reviewer: () => answers("review", { verdict: "approve", issues }) } });
  expect((await shop.run()).story("P-1")).toMatchObject({
    outcome: "blocked",
    reason: expect.stringContaining('"issues" has a serious finding'),
  });
});

test.concurrent("an approval may list a serious finding as resolved", async () => {
  const resolved = [{ severity: "high", summary: "Data was lost" }];
  using shop = project({ agents: { reviewer: () => answers("review", { verdict: "approve", resolved }) } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
});
