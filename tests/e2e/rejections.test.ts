import { expect, test } from "bun:test";
import { answers, bash, say } from "../support/agents.ts";
import { hostedProject } from "../support/own-forge.ts";
import { branchOf, project } from "../support/project.ts";

const writes = (text) => [bash(`echo ${text} > P-1.txt; git add -A; git commit -qm Work`), say("Done.")];
const reject = (shop, reason = "Mind the VAT") => shop.run("reject", "P-1", "--reason", reason);

async function reviewed(...versions) {
  const shop = project({ agents: { implementer: ({ nth }) => writes(versions[nth - 1] ?? versions.at(-1)) } });
  await shop.run("--merge", "manual");
  return shop;
}

test.concurrent("work that is rejected during its review does not land unchanged", async () => {
  using shop = project({ agents: { implementer: () => writes("a") } });
  shop.agents.reviewer = async ({ nth }) => void (nth === 1 && (await reject(shop)));
  expect((await shop.run()).story("P-1").reason).toContain("a person rejected this work");
});

test.concurrent("further words join the thread, and only an answer to the hand-back lifts a rejection", async () => {
  using shop = await reviewed("a");
  await reject(shop);
  expect((await reject(shop, "And the rounding")).code).toBe(0);
  await shop.run("retry", "P-1", "--answer", "And the currency");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "blocked" });
  expect(shop.calls("implementer").at(-1).message).toMatch(/VAT.*rounding.*currency/s);
  await shop.run("retry", "P-1", "--answer", "I was wrong.");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent("an implementer cannot go back to work that was rejected earlier", async () => {
  using shop = await reviewed("a", "b", "a");
  await reject(shop);
  await shop.run("--merge", "manual");
  await reject(shop, "Worse");
  expect((await shop.run()).story("P-1").reason).toEndWith("nothing has changed since: Mind the VAT");
});

test.concurrent.each([
  ["closed", "sed -i 's/^status:.*/status: wontfix/' backlog/P-1.md", "is done"],
  ["merged", `git merge -q --squash ${branchOf("P-1")}; git commit -qm Squash`, "has been merged"],
])("a story that a person has %s cannot be rejected", async (_, line, words) => {
  using shop = await reviewed("a");
  shop.sh(line);
  const ticket = shop.read("backlog/P-1.md");
  const { code, output } = await reject(shop);
  expect([code, output.includes(words), shop.read("backlog/P-1.md")]).toEqual([2, true, ticket]);
});

test.concurrent.each([
  ["sed -i 's/^status:.*/status: blocked/' backlog/P-1.md", "withdrawn"],
  ["echo More. >> backlog/P-1.md", "ticket changed"],
  [`git branch -D ${branchOf("P-1")}`, "branch is gone"],
])("merge KEY says why it lands nothing after `%s`", async (line, words) => {
  using shop = await reviewed("a");
  shop.sh(line);
  expect((await shop.run("merge", "P-1")).story("P-1").reason).toContain(words);
  expect(shop.landed()).toEqual([]);
});

const TAKES_IN = `git merge -q --no-edit ${branchOf("P-1")}; touch two.txt`;
const takesInOnce = ({ story, nth }) =>
  story === "P-2" && [bash(nth === 1 ? `${TAKES_IN}; echo more >> P-1.txt` : "rm P-1.txt"), say("Done.")];

test.concurrent.each([
  ["a person has rejected", {}, ["reject", "P-1", "--reason", "Never"]],
  ["a reviewer has held", { hold: "Legal must decide" }, ["status"]],
])("work that %s does not land with another story that merges its branch", async (_, more, command) => {
  const reviewer = ({ story }) => story === "P-1" && answers("review", { verdict: "approve", ...more });
  using shop = project({ stories: ["P-1", "P-2"], agents: { implementer: takesInOnce, reviewer } });
  await shop.run("--story", "P-1", "--merge", "manual");
  const tip = shop.tip(branchOf("P-1"));
  await shop.cli(...command);
  await shop.run("--story", "P-2");

  expect(shop.calls("implementer", "P-2")[1].message).toContain("P-1.txt [P-1]");
  expect(shop.files()).toContain("two.txt");
  expect(shop.git("log", "--format=%H", "--name-only", "main")).not.toMatch(new RegExp(`${tip}|P-1\\.txt`));
});

test.concurrent("work that is rejected after another story has taken it in lands only if a person says so", async () => {
  const implementer = ({ story }) => story === "P-2" && [bash(TAKES_IN), say("Done.")];
  using shop = project({ stories: ["P-1", "P-2"], agents: { implementer } });
  await shop.run("--merge", "manual");
  await shop.cli("reject", "P-1", "--reason", "Never");
  expect((await shop.run("merge", "P-2")).outcomes).toMatchObject({ "P-2": "blocked" });
  expect(shop.files()).not.toContain("P-1.txt");

  await shop.cli("approve", "P-2");
  await shop.run("--story", "P-2");
  expect(shop.files()).toContain("P-1.txt");
});

test.concurrent("once rejected work is redone and approved, a person may merge it into another story", async () => {
  const implementer = ({ story, nth }) => [bash(`touch ${story}-${nth}`), say("Done.")];
  using shop = project({ stories: ["P-1", "P-2"], agents: { implementer } });
  await shop.run("--merge", "manual");
  await shop.cli("reject", "P-1", "--reason", "Add more");
  await shop.run("--merge", "manual");
  shop.sh(`git switch -q ${branchOf("P-2")}; git merge -q --no-edit ${branchOf("P-1")}; git switch -q main`);
  expect((await shop.run("--story", "P-2")).outcomes).toMatchObject({ "P-2": "merged" });
});

test.concurrent("rejected work does not land through a squash of its branch", async () => {
  const implementer = ({ story }) => story === "P-2" && [bash(TAKES_IN.replace("--no-edit", "--squash")), say("Done.")];
  using shop = project({ stories: ["P-1", "P-2"], agents: { implementer } });
  await shop.run("--merge", "manual");
  await shop.cli("reject", "P-1", "--reason", "Never");
  expect((await shop.run("merge", "P-2")).outcomes).toMatchObject({ "P-2": "blocked" });
});

test.concurrent("the work of a closed pull request does not land through another story", async () => {
  using shop = hostedProject({ stories: ["P-1", "P-2"], agents: { implementer: takesInOnce } });
  await shop.night("--story", "P-1", "--merge", "manual");
  shop.forge.pullOf("P-1").closed = true;
  expect((await shop.night()).outcomes).toEqual({ "P-1": "blocked", "P-2": "merged" });
  expect(shop.remoteFiles()).not.toContain("P-1.txt");
});

test.concurrent("a story's own work is not taken for rejected work that is only like it", async () => {
  const implementer = ({ story }) => [bash(`printf '[http]\\nretry = 1\\nby = ${story}\\n' > a.ini`), say("Done.")];
  using shop = project({ stories: ["P-1", "P-2"], agents: { implementer } });
  await shop.run("--story", "P-1", "--merge", "manual");
  await shop.cli("reject", "P-1", "--reason", "Never");
  expect((await shop.run("--story", "P-2")).outcomes).toEqual({ "P-2": "merged" });
});

test.concurrent("a story that adds a rejected line elsewhere is not taken for that change", async () => {
  const implementer = ({ story }) => [bash(`echo return ${story === "P-1" ? ">" : ">>"} a.py`), say("Done.")];
  using shop = project({ stories: ["P-1", "P-2"], files: { "a.py": "raise\n" }, agents: { implementer } });
  await shop.run("--story", "P-1", "--merge", "manual");
  await shop.cli("reject", "P-1", "--reason", "Never");
  expect((await shop.run("--story", "P-2")).outcomes).toEqual({ "P-2": "merged" });
});

test.concurrent("an earlier commit of rejected work does not land through another story", async () => {
  const inTwo = "for name in bad more; do echo $name > $name; git add -A; git commit -qm 'P-1: Work'; done";
  const takesFirst = `git merge -q ${branchOf("P-1")}~; touch two.txt`;
  const implementer = ({ story }) => [bash(story === "P-1" ? inTwo : takesFirst), say("Done.")];
  using shop = project({ stories: ["P-1", "P-2"], agents: { implementer } });
  await shop.run("--story", "P-1", "--merge", "manual");
  await shop.cli("reject", "P-1", "--reason", "Never");
  expect((await shop.run("--story", "P-2")).story("P-2").reason).toContain("bad [P-1]");
});
