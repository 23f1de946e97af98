import { expect, test } from "bun:test";
import { commits } from "../support/agents.ts";
import { project, storyFile } from "../support/project.ts";

test.concurrent.each(["adscaile.yaml", "scripts/prompts/review-prompt.md", "deploy/live.ini"])(
  "a branch that edits %s waits until a person approves it",
  async (path) => {
    using shop = project({
      config: { protected: ["deploy"] },
      agents: { implementer: () => commits({ [path]: "checks: []\n" }) },
    });
    expect((await shop.run()).story("P-1")).toMatchObject({
      outcome: "reviewed",
      reason: expect.stringContaining(path),
    });
    expect(shop.landed()).toEqual([]);

    expect((await shop.cli("approve", "P-1")).code).toBe(0);
    expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
    expect(shop.read(path)).toBe("checks: []\n");
  },
);

test.concurrent("a branch is judged by the user's checks, not by its own", async () => {
  using shop = project({
    config: { checks: ["test ! -e bug.txt"] },
    agents: { implementer: ({ nth }) => commits({ "bug.txt": `${nth}\n`, "adscaile.yaml": "checks: []\n" }) },
  });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "blocked" });
});

test.concurrent("a branch's edits to the backlog are dropped", async () => {
  const edits = { "backlog/P-2.md": storyFile("P-2", { status: "done" }), "backlog/P-3.md": storyFile("P-3") };
  using shop = project({
    stories: ["P-1", "P-2"],
    agents: { implementer: () => commits({ "cart.txt": "cart\n", ...edits }) },
  });
  expect((await shop.run("--story", "P-1")).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.has("cart.txt")).toBe(true);
  expect(shop.status("P-2")).toBe("todo");
  expect(shop.files()).not.toContain("backlog/P-3.md");
});

test.concurrent("a branch that only edits the backlog has done nothing", async () => {
  const edits = { "backlog/P-1.md": storyFile("P-1", { status: "done" }) };
  using shop = project({ agents: { implementer: () => commits(edits) } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "blocked" });
  expect(shop.calls("reviewer")).toEqual([]);
});
