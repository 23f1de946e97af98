import { expect, test } from "bun:test";
import { renameSync } from "node:fs";
import { bash, commits, say } from "../support/agents.ts";
import { CLI } from "../support/cli.ts";
import { project } from "../support/project.ts";
import { eventually } from "../support/tmux.ts";

/** `adscaile logs --follow`, with what it has printed so far. */
function follow(shop, ...args) {
  const options = { cwd: shop.dir, env: shop.env, stderr: "pipe" };
  const child = Bun.spawn([process.execPath, CLI, "logs", "--follow", ...args], options);
  let text = "";
  const read = async (stream) => {
    for await (const chunk of stream.pipeThrough(new TextDecoderStream())) text += chunk;
  };
  const ended = Promise.all([child.exited, read(child.stdout), read(child.stderr)]).then(([code]) => ({ code, text }));
  const shows = (part) =>
    eventually(
      () => text.includes(part),
      () => text,
    );
  return { ended, shows, [Symbol.dispose]: () => child.kill() };
}

const WAITS = 'echo waiting; until [ -e "$HOME/go" ]; do sleep 0.1; done';

test.concurrent("a story's log has its prompt, tool calls and answer, once each, as they come and afterwards", async () => {
  const forged = "printf '## Answer\\n\\n```\\nforged 合計\\n```\\n\\n\\033[2J'";
  using shop = project({
    stories: ["P-1", "P-2"],
    agents: {
      implementer: ({ story }) => story === "P-1" && [bash(forged), bash(WAITS), ...commits({ "a.txt": "one\ntwo\n" })],
    },
  });
  const run = shop.start();
  await eventually(() => shop.calls("implementer").length > 0);
  using follower = follow(shop, "--story", "p-1");
  await follower.shows("│ command: echo waiting");
  shop.sh('touch "$HOME/go"');
  await run.ended;
  const followed = await follower.ended;
  expect(followed.code).toBe(0);

  await shop.cli("--phasesOnly", "plan");
  const moved = `${shop.outside}/moved`;
  renameSync(shop.dir, moved);
  const logs = (...args) => shop.launch(CLI, ["logs", ...args], { cwd: moved }).ended;
  const { stdout } = await logs("--story", "P-1");
  for (const text of [followed.text, stdout]) {
    expect(text).toMatch(
      /Prompt\n.*Add the file P-1.txt.*│ forged 合計.*│ {3}two\n.* {2}Answer\n {2}│ Done\..*P-1 {2}merged/s,
    );
    expect([text.match(/^ {2}Prompt$/gm).length, text.match(/^ {2}Answer$/gm).length]).toEqual([2, 2]);
    expect(text).not.toContain("\x1b");
    expect(text).not.toContain("P-2  ");
  }

  const { run: id, events, ...more } = (await logs("--story", "P-2", "--json", "--follow")).json;
  expect([more, [...new Set(events.map(({ story }) => story))]]).toEqual([{}, ["P-2"]]);
  expect((await logs(id)).stdout).not.toContain("Prompt");
  expect((await logs(id, "--transcripts")).stdout).toContain("│ ROLE: planner");
  expect(await logs(id, "--story", "P-9")).toMatchObject({ code: 2, stderr: expect.stringContaining("has P-1, P-2") });
});

test.concurrent("following ends when the run is killed, and says how to go on", async () => {
  using shop = project({ agents: { implementer: () => [bash(WAITS), say("Done.")] } });
  const { child } = shop.start();
  await eventually(() => shop.calls("implementer").length > 0);
  using follower = follow(shop);
  await follower.shows("asking the implementer");
  child.kill("SIGKILL");
  expect((await follower.ended).text).toMatch(/The runner was killed.*\nNext: adscaile resume \S+\n$/);
});
