import { expect, test } from "bun:test";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { project } from "../support/project.ts";

const FIXTURES = join(import.meta.dir, "../fixtures/backlogs");
const SAMPLES = join(import.meta.dir, "../../../shared/samples/backlogs");
const reading = (path) => project({ stories: [], config: { tracker: { kind: "files", path } } });

test.each([
  ["ralph", "prd.json", ["US-002", "US-003"], '"passes": true,'],
  ["task-master", "tasks.json", ["2", "3"], '"status": "done",'],
  ["backlog-md", "backlog", ["SHOP-2", "SHOP-3"], "status: Done"],
  ["issues", "issues", ["02", "03"], "Status: done"],
])(
  "a night on a %s backlog lands its stories in order, and commits their statuses alone",
  async (name, path, keys, done) => {
    using shop = reading(path);
    cpSync(join(FIXTURES, name), shop.dir, { recursive: true });
    shop.commit();
    expect(await shop.run()).toMatchObject({ code: 0 });
    expect(shop.landed()).toEqual(keys);
    expect(shop.calls("implementer", keys[0])[0].message).toContain("An empty list is no error");
    expect(shop.git("status", "--porcelain")).toBe("");
    const added = shop.git("show", "--format=", "--unified=0").match(/(?<=^\+)(?!\+).*/gm);
    expect(added.map((line) => line.trim())).toEqual([done, done]);
  },
);

if (!existsSync(SAMPLES)) console.warn("Skipping the backlogs of public projects: ../shared/samples is missing.");

test.skipIf(!existsSync(SAMPLES)).each([
  ["ralph-gitcontext", "prd.json"],
  ["ralph-local-reranker", "."],
  ["taskmaster-keyproxy", "tasks.json"],
  ["taskmaster-tursi", "tasks.json"],
  ["backlogmd-backlog-md", "backlog"],
  ["backlogmd-homeostat", "backlog/tasks"],
  ["issues-centrepass", "issues"],
  ["issues-ts-data-generator", "issues"],
])("the backlog of %s reads as its model-labelled answers", async (name, path) => {
  using shop = reading(join(SAMPLES, name, path));
  const { code, stdout } = await shop.run("stories");
  const read = JSON.parse(stdout).stories.map(({ key, title, done, blockedBy }) => ({
    id: key,
    title,
    done,
    blockedBy,
  }));
  const byId = (stories) =>
    Object.fromEntries(stories.map((story) => [story.id, { ...story, blockedBy: story.blockedBy.toSorted() }]));
  expect(byId(read)).toEqual(byId(JSON.parse(readFileSync(join(SAMPLES, name, "expected.json"), "utf8")).stories));
  expect(code).toBe(0);
});
