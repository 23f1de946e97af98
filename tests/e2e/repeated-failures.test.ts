import { expect, test } from "bun:test";
import { commits, say } from "../support/agents.ts";
import { project } from "../support/project.ts";

const stories = ["P-1", "P-2", "P-3", "P-4"];

test.concurrent("stories that are already built are handed back, and do not pause the run", async () => {
  using shop = project({ stories, agents: { implementer: ({ story }) => story !== "P-4" && [say("It is there.")] } });
  expect((await shop.run()).code).toBe(1);
  expect(stories.map(shop.status)).toEqual(["blocked", "blocked", "blocked", "done"]);
});

test.concurrent("a limit that looks like an answer pauses the run, and costs no story", async () => {
  const limit = () => [say("Your allowance is used up until 4pm.")];
  using shop = project({ stories, agents: { implementer: limit, blocker: limit } });
  expect([(await shop.run()).code, (await shop.run("resume")).code]).toEqual([3, 3]);
  expect(stories.map(shop.status)).toEqual(["todo", "todo", "todo", "todo"]);

  shop.agents.implementer = undefined;
  await shop.run("resume");
  expect(shop.landed().toSorted()).toEqual(stories);
});

test.concurrent.each([
  ["a resume", ["resume"]],
  ["a new run", []],
])("after a pause, %s begins with the other stories, and the same three do not pause it again", async (_, args) => {
  const implementer = ({ story, nth }) => story !== "P-4" && commits({ broken: `${nth}\n` });
  using shop = project({ stories, config: { checks: ["test ! -e broken"] }, agents: { implementer } });
  expect((await shop.run()).code).toBe(3);
  const before = shop.calls("implementer").length;

  expect((await shop.run(...args)).code).toBe(1);
  const since = shop.calls("implementer").slice(before);
  expect(since.map(({ story }) => story)).toEqual(["P-4", "P-1", "P-2", "P-3"]);
  expect(stories.map(shop.status)).toEqual(["blocked", "blocked", "blocked", "done"]);
});
