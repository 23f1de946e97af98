// What people do with git to the branches that wait, alone or in a stack.
import { expect, test } from "bun:test";
import { faultyProject, reject, runUntil, traceOf } from "../faults/night.ts";
import { bash, commits, say } from "../support/agents.ts";
import { branchOf, project, storyFile } from "../support/project.ts";

const TWO = { "P-1": {}, "P-2": { blockedBy: ["P-1"] } };
const SQUASH = { forge: { kind: "local", method: "squash" } };
const [LOWER, UPPER] = [branchOf("P-1"), branchOf("P-2")];
const squash = (branch) => `git merge -q --squash ${branch}; git commit -qm Squash`;
const on = (branch, lines) => `git checkout -q ${branch}; ${lines}; git checkout -q main`;
const texts = (shop) => shop.files().filter((name) => name.endsWith(".txt"));

test.concurrent("rework that a person has merged upwards is not the upper story's change after a squash", async () => {
  const implementer = ({ story, nth }) => story === "P-1" && nth > 1 && commits({ "late.txt": "Rework\n" });
  using shop = project({ stories: TWO, config: SQUASH, agents: { implementer } });
  await shop.run("--merge", "manual");
  await shop.run("reject", "P-1", "--reason", "Again.");
  const before = shop.tip(UPPER);
  await shop.run("--story", "P-1", "--merge", "manual");
  shop.sh(`git checkout -qB ${UPPER} ${before} && git merge -q --no-edit ${LOWER}`);
  shop.sh(`git rm -q late.txt && git commit -qm Remove && git checkout -q main && ${squash(LOWER)}`);
  const { outcomes, output } = await shop.run();
  expect(outcomes["P-2"], output).toBe("merged");
  expect(texts(shop)).toEqual(["P-1.txt", "P-2.txt"]);
});

test.concurrent.each([
  ["the rework below", (shop) => reject(shop, "P-1"), "manual", "iteration-1/P-1/execute", squash(LOWER)],
  [
    "the base",
    (shop) => shop.run("merge", "P-1"),
    "ready",
    "iteration-1/schedule",
    "touch more && git add more && git commit -qm More",
  ],
])("a kill just as a story has taken in %s costs no review", async (_, decide, merge, step, meanwhile) => {
  using shop = faultyProject(TWO, { config: SQUASH });
  await runUntil(shop, {}, ["--merge", "manual"]);
  await decide(shop);
  const points = [`${step}: after git update-ref (1)`];
  expect((await runUntil(shop, { points }, ["--merge", merge])).killed).toBe(true);
  expect(shop.git("log", "-1", "--format=%p", UPPER).split(" ")).toHaveLength(2);
  shop.sh(meanwhile);
  const { outcomes, output } = await runUntil(shop, {}, []);
  expect(outcomes["P-2"], output).toBe("merged");
  expect(traceOf(shop).filter(({ step, isAnswer }) => isAnswer && step.startsWith("merge/"))).toEqual([]);
});

/** Both stories wait to be merged. The lower adds one.txt and gone.txt, and the upper swaps gone.txt for two.txt. */
async function waitingStack(method, upper = "git rm -q gone.txt; echo 2 > two.txt") {
  const work = { "P-1": "seq 9 > one.txt; echo gone > gone.txt", "P-2": upper };
  const implementer = ({ story }) => [bash(`${work[story]}; git add --all; git commit -qm Work`), say("Done.")];
  const shop = project({ stories: TWO, config: { forge: { method } }, agents: { implementer } });
  expect((await shop.run("--merge", "manual")).outcomes).toEqual({ "P-1": "reviewed", "P-2": "reviewed" });
  return shop;
}

const BOTH = { "P-1": "merged", "P-2": "merged" };
const MORE = "touch more; git add more; git commit -qm More";

test.concurrent.each([
  ["squashes the upper branch", squash(UPPER), ["one.txt", "two.txt"]],
  ["picks both", `git cherry-pick ${LOWER} ${UPPER}`, ["one.txt", "two.txt"]],
  [
    "squashes the lower and deletes a file of it",
    `${squash(LOWER)}; git rm -q one.txt; git commit -qm Out`,
    ["two.txt"],
  ],
  [
    "squashes the lower and edits it",
    `${squash(LOWER)}; seq 3 > one.txt; git commit -qam Edit`,
    ["one.txt", "two.txt"],
  ],
  ["squashes the upper and reverts that", `${squash(UPPER)}; git revert --no-edit HEAD`, []],
])("where a person %s, nothing lands twice, and no agent is called", async (_, lines, files) => {
  using shop = await waitingStack("merge");
  const calls = shop.calls().length;
  shop.sh(lines);
  const { outcomes, output } = await shop.run();
  expect([outcomes, texts(shop), shop.calls().length], output).toEqual([BOTH, files, calls]);
});

test.concurrent("a story that only deletes from the one below is not taken for merged", async () => {
  using shop = await waitingStack("squash", "git rm -q gone.txt");
  expect([(await shop.run()).outcomes, texts(shop)]).toEqual([BOTH, ["one.txt"]]);
});

test.concurrent.each([
  ["rebases it on the base", "merge", on(UPPER, "git rebase -q main")],
  ["rebases the whole stack", "squash", on(UPPER, "git rebase -q --update-refs main")],
  ["makes one commit of it all", "squash", on(UPPER, `git reset -q --soft ${LOWER}^; git commit -qm All`)],
  ["merges the base into it", "merge", `${MORE}; ${on(UPPER, "git merge -q --no-edit main")}`],
  ["merges more from below into it", "merge", `${on(LOWER, MORE)}; ${on(UPPER, `git merge -q --no-edit ${LOWER}`)}`],
  ["moves it onto their squash", "squash", `${squash(LOWER)}; ${on(UPPER, `git rebase -q --onto main ${LOWER}`)}`],
])("an upper story is reviewed for its own change, and keeps it, where a person %s", async (_, method, lines) => {
  using shop = await waitingStack(method);
  shop.sh(lines);
  const { outcomes, output } = await shop.run();
  expect([outcomes, texts(shop)], output).toEqual([BOTH, ["one.txt", "two.txt"]]);
  const shown = shop.calls("reviewer", "P-2").map(({ message }) => message.match(/^(added|modified|deleted): .*/gm));
  expect(shown).toEqual(Array(2).fill(["deleted: gone.txt", "added: two.txt"]));
});

test.concurrent("an upper branch that a person has freed of the work below deletes none of it", async () => {
  using shop = await waitingStack("squash", "echo 2 > two.txt");
  shop.sh(on(UPPER, `git rebase -q --onto main ${LOWER}`));
  await shop.run("--merge", "manual");
  expect(shop.calls("reviewer", "P-2")).toHaveLength(1);
  expect((await shop.cli("inbox")).stdout).toContain("goes on once that has landed");
  expect([(await shop.run()).outcomes, texts(shop)]).toEqual([BOTH, ["gone.txt", "one.txt", "two.txt"]]);
});

test.concurrent("a file that was amended out below, and that the upper branch still has, is shown as its own", async () => {
  using shop = await waitingStack("merge", "echo 2 > two.txt");
  shop.sh(on(LOWER, "git rm -q one.txt; git commit -q --amend --no-edit"));
  shop.sh(on(UPPER, `git merge -q --no-edit ${LOWER}`));
  await shop.run();
  expect(shop.calls("reviewer", "P-2").at(-1).message).toContain("+++ b/one.txt");
});

test.concurrent("rejected work that a person had merged into the story below does not land with that", async () => {
  using shop = await waitingStack("merge");
  shop.sh(on(LOWER, `git merge -q ${UPPER}`));
  await shop.run("reject", "P-2", "--reason", "No two.txt.");
  shop.agents.implementer = () => [say("Done.")];
  await shop.run();
  expect(texts(shop)).toEqual([]);
  expect(shop.calls("implementer", "P-1").at(-1).message).toMatch(/About P-2.*No two\.txt/);
});

test.concurrent("rework of an upper story that has the base merged in waits, and deletes no newer ticket", async () => {
  using shop = await waitingStack("merge");
  shop.commit({ "backlog/P-9.md": storyFile("P-9", { status: "blocked" }) });
  shop.sh(on(UPPER, "git merge -q --no-edit main"));
  await shop.run("reject", "P-2", "--reason", "Again.");
  shop.agents.implementer = () => commits({ "two.txt": "Two\n" });
  expect((await shop.run("--merge", "manual")).story("P-2").reason).toContain("goes on once that has landed");
  expect([(await shop.run()).outcomes, texts(shop)]).toEqual([BOTH, ["one.txt", "two.txt"]]);
  expect(shop.files()).toContain("backlog/P-9.md");
});

test.concurrent("the inbox's diff of an upper story works after the lower has landed", async () => {
  using shop = await waitingStack("squash");
  await shop.run("merge", "P-1");
  const [look] = (await shop.cli("inbox")).stdout.match(/git diff .*/);
  expect(shop.sh(`${look} --name-only`)).toBe("gone.txt\ntwo.txt");
});

test.concurrent("a story that a person squashes and edits during its review is not landed again", async () => {
  using shop = project({ agents: { implementer: () => commits({ "one.txt": "1", "gone.txt": "2" }) } });
  shop.agents.reviewer = () => void shop.sh(`${squash(LOWER)}; git rm -q gone.txt; git commit -qm Out`);
  expect([(await shop.run()).story("P-1").reason, texts(shop)]).toEqual(["found merged into main", ["one.txt"]]);
});

test.concurrent("a squash that was edited since is not offered, and a later commit on its branch is named", async () => {
  using shop = project();
  await shop.run("--merge", "manual");
  shop.sh(`${squash(LOWER)}; echo other > P-1.txt; git commit -qam Edit`);
  expect((await shop.run("inbox")).json.items).toEqual([]);
  expect((await shop.cli("reject", "P-1", "--reason", "No.")).stderr).toContain("P-1 has been merged");
  shop.sh(on(LOWER, MORE));
  expect((await shop.run()).stderr).toContain(`without the later commits of ${LOWER}, which is kept`);
});

test.concurrent("a story whose branch a person has reset to the base starts anew", async () => {
  using shop = project();
  await shop.run("--merge", "manual");
  shop.git("branch", "--force", LOWER, "main");
  expect([(await shop.run()).outcomes, shop.read("P-1.txt")]).toEqual([{ "P-1": "merged" }, "P-1, call 2\n"]);
});

test.concurrent("a kill before the merger has met a conflict with the rework below loses none of that rework", async () => {
  const ways = ["edits a shared file"];
  using shop = faultyProject({ "P-1": { ways }, "P-2": { ways, blockedBy: ["P-1"] } }, { config: SQUASH });
  await runUntil(shop, {}, ["--merge", "manual"]);
  shop.sh(on(LOWER, "echo P-3 >> shared.txt; touch more; git add .; git commit -qm More"));
  await reject(shop, "P-2");
  const points = ["iteration-1/plan: before REPLACE steps iteration-1/P-2/ticket (1)"];
  expect((await runUntil(shop, { points }, ["--merge", "manual"])).killed).toBe(true);
  const { outcomes, output } = await runUntil(shop, {}, ["--merge", "manual"]);
  expect(outcomes["P-2"], output).toBe("reviewed");
  expect(shop.files(UPPER)).toContain("more");
});
