import { expect, test } from "bun:test";
import { commits, say } from "../support/agents.ts";
import { hostedProject } from "../support/own-forge.ts";
import { branchOf, project, storyFile } from "../support/project.ts";

const BRANCH = branchOf("P-1");
const SEARCH = { title: "Add search", body: "Build search." };
const BILLING = { title: "Add billing", body: "Build billing." };
const ticket = (fields) => ({ "backlog/P-1.md": storyFile("P-1", fields) });
const asksFirst = ({ nth }) =>
  nth === 1 && [...commits({ "half.txt": "half\n" }).slice(0, -1), say("<blocked>Which index?</blocked>")];

test.concurrent("the commits of a squashed branch stay reachable when it is deleted", async () => {
  using shop = project({ config: { forge: { method: "squash" } } });
  await shop.run("--merge", "manual");
  const tip = shop.tip(BRANCH);
  await shop.run();
  expect(shop.branches()).toEqual(["main"]);
  expect(shop.git("for-each-ref", "--contains", tip)).toContain("refs/adscaile/kept/");
});

test.concurrent("another commit with the story's trailer does not pass for its work", async () => {
  using shop = project();
  await shop.run("--merge", "manual");
  shop.commit({ "other.txt": "other\n" }, "Older work\n\nAdscaile-Story: P-1");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.files()).toContain("P-1.txt");
});

test.concurrent("a key that is used again inherits no branch, note or answer, and the run says where they are", async () => {
  using shop = project({ stories: { "P-1": SEARCH }, agents: { implementer: asksFirst } });
  await shop.run();
  await shop.cli("retry", "P-1", "--answer", "The trigram one");
  shop.commit(ticket(BILLING));
  const { outcomes, stderr } = await shop.run();

  expect(outcomes).toEqual({ "P-1": "merged" });
  expect(shop.files()).not.toContain("half.txt");
  expect(shop.calls("implementer")[1].message).not.toMatch(/Which index|trigram/);
  expect(stderr).toContain(`stays on ${BRANCH}`);
  expect(shop.files(BRANCH)).toContain("half.txt");
});

test.concurrent("a key that is used again gets a pull request of its own", async () => {
  using shop = hostedProject({ stories: { "P-1": SEARCH }, agents: { implementer: asksFirst } });
  await shop.night();
  shop.commit(ticket(BILLING));
  expect((await shop.night()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.forge.pulls.map(({ merged }) => Boolean(merged))).toEqual([false, true]);
  expect(shop.remoteFiles()).not.toContain("half.txt");
});

test.concurrent.each([
  ["a new title", { ...SEARCH, title: "Find products" }],
  ["a new text", { ...SEARCH, body: "Use the trigram index." }],
  ["more words in both", { title: "Add search by name", body: "Build search. Use the trigram index." }],
])("a ticket with %s keeps its work", async (_, fields) => {
  using shop = project({ stories: { "P-1": SEARCH }, agents: { implementer: asksFirst } });
  await shop.run();
  shop.commit(ticket(fields));
  await shop.run();
  expect(shop.files()).toContain("half.txt");
});

test.concurrent.each([
  ["another story starts from the base", BILLING, false],
  ["an edited one keeps its work", { ...SEARCH, title: "Find products" }, true],
])("where the journal is gone, %s", async (_, fields, inherits) => {
  using shop = project({ stories: { "P-1": SEARCH }, agents: { implementer: asksFirst } });
  await shop.run();
  shop.git("clean", "-xfdq");
  shop.commit(ticket(fields));

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.files().includes("half.txt")).toBe(inherits);
});

test.concurrent("where the journal is gone, other stories in the same file do not pass for the old one", async () => {
  const prd = (first) => ({
    "prd.json": JSON.stringify({
      userStories: [
        { id: "P-1", title: first.title, description: first.body, passes: false },
        { id: "P-2", title: "Add billing history", description: "Build billing history.", passes: true },
      ],
    }),
  });
  const config = { tracker: { kind: "files", path: "prd.json" } };
  using shop = project({ stories: [], files: prd(SEARCH), config, agents: { implementer: asksFirst } });
  await shop.run();
  shop.git("clean", "-xfdq");
  shop.commit(prd(BILLING));

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.files()).not.toContain("half.txt");
});
