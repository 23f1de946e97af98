import { expect, test } from "bun:test";
import { commits, say } from "../support/agents.ts";
import { hostedProject } from "../support/own-forge.ts";
import { branchOf } from "../support/project.ts";

const BRANCH = branchOf("P-1");
const verdict = (fields) => [
  say(`<review>${JSON.stringify({ verdict: "approve", findings: [], ...fields })}</review>`),
];
const CHANGES = verdict({ verdict: "changes", findings: [{ severity: "high", summary: "Off by one" }] });
const calls = (shop) => ["implementer", "reviewer", "merger"].map((role) => shop.calls(role).length);
const said = (shop) => shop.forge.pulls[0].said.map(({ text }) => text);

/** P-1 has an approved pull request. */
async function proposed(options) {
  const shop = hostedProject({ team: true, ...options });
  await shop.night("--merge", "manual");
  return Object.assign(shop, { pull: shop.forge.pulls[0] });
}

test.concurrent("a comment that asks for nothing costs one reading, and a bare approval none", async () => {
  using shop = await proposed();
  shop.forge.people = () => ({ approved: true });
  await shop.night("--merge", "manual");
  expect(calls(shop)).toEqual([1, 1, 0]);
  shop.forge.comment(shop.pull, "Nice one.");
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
  expect([calls(shop), said(shop)]).toEqual([[1, 2, 0], []]);
  expect(shop.calls("reviewer")[1].message).toMatch(/comment \(kim.*Nice one\./s);
});

test.concurrent("rework answers an inline comment where it was made, once, and announces the push", async () => {
  using shop = await proposed();
  shop.forge.people = () => ({ approved: true });
  shop.forge.comment(shop.pull, "Off by one, fix before merge", { path: "P-1.txt", line: 1 });
  for (const text of ["Rename it.", "And indent it."]) shop.forge.comment(shop.pull, text);
  shop.agents.reviewer = ({ nth }) => nth === 2 && CHANGES;
  for (const _ of [1, 2]) await shop.night("--merge", "manual");
  expect(calls(shop)).toEqual([2, 3, 0]);
  expect(shop.pull.said).toMatchObject([
    { text: expect.stringContaining("pushed after your approval") },
    { text: expect.stringContaining(shop.remote("rev-parse", BRANCH)), inReplyTo: { path: "P-1.txt", line: 1 } },
    { text: expect.stringContaining("Reworked"), inReplyTo: { id: "2" } },
  ]);
});

test.concurrent("a comment that arrives during CI is read before the merge, and an unclear one holds", async () => {
  using shop = hostedProject({ team: true });
  shop.forge.ci = (_, pull) => {
    if (pull.comments.length === 0) shop.forge.comment(pull, "Hm, is this wise?");
    return { kind: "green" };
  };
  shop.agents.reviewer = ({ nth }) => nth === 2 && verdict({ hold: "Kim may object" });
  for (const _ of [1, 2]) expect((await shop.night()).story("P-1").reason).toContain("Kim may object");
  expect([calls(shop), said(shop)]).toEqual([[1, 2, 0], [expect.stringContaining("Answer in a comment")]]);
  shop.forge.comment(shop.forge.pulls[0], "Go ahead.");
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent("a comment on a story that was handed back is the answer", async () => {
  const stuck = [...commits({ "half.txt": "Half\n" }).slice(0, -1), say("<blocked>Which rate?</blocked>")];
  using shop = await proposed({ agents: { implementer: ({ nth }) => nth === 1 && stuck } });
  shop.forge.comment(shop.pull, "Use 19%.");
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")[1].message).toMatch(/Which rate\?.*Use 19%\./s);
});

test.concurrent("words that come with a closing are kept as its reason, and only later ones reopen it", async () => {
  using shop = await proposed();
  shop.forge.comment(shop.pull, "Wrong approach.");
  shop.pull.closed = true;
  const { outcomes, output } = await shop.night();
  expect([outcomes, shop.calls("blocker")]).toEqual([{ "P-1": "blocked" }, []]);
  expect(output).not.toContain("There is no draft");
  shop.forge.comment(shop.pull, "Use a table.");
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")[1].message).toMatch(/Wrong approach\..*closed without a merge.*Use a table\./s);
});

test.concurrent("the hold label stops the merge, which is said once", async () => {
  using shop = await proposed({ forge: { holdLabel: "hold" } });
  shop.pull.labels = ["Hold"];
  for (const _ of [1, 2]) expect((await shop.night()).outcomes).toEqual({ "P-1": "reviewed" });
  expect(said(shop)).toEqual([expect.stringContaining("Take the label off")]);
  shop.pull.labels = [];
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent("that its ticket was withdrawn is said on the pull request, once", async () => {
  using shop = await proposed();
  shop.write({ "backlog/P-1.md": shop.read("backlog/P-1.md").replace(/status: .*/, "status: blocked") });
  for (const _ of [1, 2]) await shop.night();
  expect([said(shop), shop.pull.merged]).toEqual([[expect.stringContaining("no longer open to agents")], undefined]);
});

test.concurrent("a person's half-done commit is reviewed once and held, and no implementer touches it", async () => {
  using shop = await proposed({ agents: { reviewer: ({ nth }) => nth === 2 && CHANGES } });
  shop.someone(BRANCH, "echo half > theirs.txt; git add .; git commit -qm WIP");
  for (const _ of [1, 2]) expect((await shop.night()).story("P-1").reason).toContain("are not ready");
  expect(calls(shop)).toEqual([1, 2, 0]);
  shop.someone(BRANCH, "echo whole > theirs.txt; git commit -qam Finish");
  shop.forge.people = () => ({ approved: true });
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
  expect([calls(shop), shop.remote("show", "main:theirs.txt")]).toEqual([[1, 3, 0], "whole"]);
  expect(said(shop).at(-1)).toContain("If you approved before that push");
});

test.concurrent("nothing lands on a red base, but for a story that a person names", async () => {
  using shop = await proposed();
  shop.forge.baseCi = () => ({ kind: "red", what: "build", log: "" });
  expect((await shop.night()).story("P-1").reason).toContain("CI fails on main itself");
  expect((await shop.night("--story", "P-1")).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent("red CI with nothing to fix is run again once, paid for once, and waited out", async () => {
  using shop = await proposed({ agents: { merger: () => [say("The failure is not in this change.")] } });
  shop.forge.ci = () => ({ kind: "red", what: "build", log: "no space left" });
  for (const _ of [1, 2]) expect((await shop.night()).story("P-1").reason).toContain("nothing to fix");
  expect([calls(shop), shop.forge.reruns]).toEqual([[1, 1, 1], 1]);
  shop.forge.ci = () => ({ kind: "green" });
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent("a story that another runner is at work on is left to it", async () => {
  using shop = hostedProject({ team: true });
  shop.sh("git clone -q . ../second; cd ../second; git remote set-url origin ../origin.git");
  shop.sh("cd ../second; git config user.name Second; git config user.email second@example.com");
  let second;
  shop.agents.reviewer = async () => {
    second = await shop.night("--repo", "../second");
  };
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
  expect([second.story("P-1").reason, calls(shop)]).toEqual([expect.stringContaining("has claimed it"), [1, 1, 0]]);
});

test.concurrent.each(["before", "during"])(
  "a person's push %s the runner's loses neither their work nor the rework that they asked for",
  async (when) => {
    using shop = await proposed();
    shop.forge.people = () => ({ approved: true });
    shop.forge.comment(shop.pull, "Add the other half.");
    shop.agents.reviewer = ({ nth }) => nth === 2 && CHANGES;
    const ours = shop.remote("rev-parse", BRANCH);
    shop.someone(BRANCH, "echo mine > theirs.txt; git add .; git commit -qm Mine");
    const theirs = shop.remote("rev-parse", BRANCH);
    shop.remote("update-ref", `refs/heads/${BRANCH}`, ours);
    shop.agents.implementer = () => {
      const path = `${shop.remote("rev-parse", "--absolute-git-dir")}/hooks/update`;
      if (when === "before") shop.remote("update-ref", `refs/heads/${BRANCH}`, theirs);
      else
        shop.sh(
          `printf '#!/bin/sh\\nrm $0; git update-ref refs/heads/${BRANCH} ${theirs}' > ${path}; chmod +x ${path}`,
        );
      return commits({ "half.txt": "rest\n" });
    };

    expect((await shop.night()).outcomes).not.toEqual({ "P-1": "blocked" });
    await shop.night();
    expect(shop.remoteFiles()).toEqual(expect.arrayContaining(["half.txt", "theirs.txt"]));
    expect(shop.calls("implementer")).toHaveLength(2);
  },
);
