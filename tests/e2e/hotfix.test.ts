import { expect, test } from "bun:test";
import { commits, say } from "../support/agents.ts";
import { project } from "../support/project.ts";

const planner = () => [say("The typo is in the README's heading.")];

test.concurrent("a hotfix reads, codes and commits on its own branch, and prints a merge command that works", async () => {
  using shop = project({ stories: [], agents: { planner, implementer: () => commits({ "README.md": "# Store\n" }) } });
  const before = shop.tip();
  const result = await shop.workflow("hotfix", "Rename the shop", "--json");

  expect(result.code).toBe(0);
  expect(Object.values(result.outcomes)).toEqual(["committed"]);
  expect(shop.calls().map(({ role }) => role)).toEqual(["planner", "implementer"]);
  expect(shop.calls("implementer")[0].message).toContain("Rename the shop");
  expect(shop.calls("implementer")[0].message).toContain("The typo is in");
  expect(shop.tip()).toBe(before);

  shop.sh(result.stderr.match(/git .*merge .*/)[0]);
  expect(shop.read("README.md")).toBe("# Store\n");
});

test.concurrent("a hotfix takes its task from --story", async () => {
  using shop = project({ agents: { planner } });
  const story = (await shop.run("run", "hotfix", "--story", "P-1")).story("P-1");

  expect(story.outcome).toBe("committed");
  expect(shop.files(story.branch)).toContain("P-1.txt");
  expect(shop.status("P-1")).not.toBe("done");
});

test.concurrent("a hotfix with red checks fails, and offers no merge", async () => {
  using shop = project({
    config: { checks: ["test ! -e bug.txt"] },
    agents: { planner, implementer: ({ nth }) => commits({ "bug.txt": `${nth}\n` }) },
  });
  const result = await shop.workflow("hotfix", "Mend the cart");
  expect(result.code).toBe(1);
  expect(result.output).not.toContain("git merge");
});

test.concurrent("a hotfix with no task is a usage error", async () => {
  using shop = project();
  const result = await shop.workflow("hotfix");
  expect(result.code).toBe(2);
  expect(result.stderr).toContain("--story");
});
