import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bash, tool, write } from "../../../lib/agents/scripted/play.ts";
import { scripted, tidyAfterEach } from "../rig.ts";

tidyAfterEach();

const read = (file_path) => tool("Read", { file_path });

test("an agent loads its prompt, then writes, edits, finds and reads files", async () => {
  const { run, results, model, seen, dir } = scripted([
    write("src/a.ts", "one"),
    tool("Edit", { file_path: "src/a.ts", old_string: "one", new_string: "zwölf $&" }),
    tool("Glob", { pattern: "**/*.ts" }),
    tool("Grep", { pattern: "zw.lf" }),
    read("src/a.ts"),
  ]);
  await run();
  expect(model.requests[1].results).toEqual([{ text: "Write the test first.", isError: false }]);
  const [, , found, matched, text] = results().map((result) => result.text.trim());
  expect([found, matched, text]).toEqual([join(dir, "src/a.ts"), `${join(dir, "src/a.ts")}:1:zwölf $&`, "zwölf $&"]);
  expect(seen.events[1]).toEqual({ type: "tool", name: "Write", summary: "src/a.ts" });
  expect(seen.transcript).toContain("Result: zwölf $&");
});

test.each([
  "../outside",
  "link/outside",
  ".git/config",
  "sub/.git/config",
  "sub/.GIT/config",
  "alias/config",
  "../reference/new-prompt.md",
])("%s cannot be written", async (path) => {
  const { run, results, dir, root } = scripted([write(path, "x")]);
  mkdirSync(join(dir, "sub/.git"), { recursive: true });
  symlinkSync(root, join(dir, "link"));
  symlinkSync("sub/.git", join(dir, "alias"));
  await run();
  expect(results()).toMatchObject([{ isError: true }]);
  expect(existsSync(join(dir, path))).toBe(false);
});

test("a worktree's .git file cannot be replaced", async () => {
  const { run, results, dir } = scripted([bash("rmdir .git; echo gitdir > .git"), write(".git", "x")]);
  await run();
  expect(results()[1].isError).toBe(true);
  expect(readFileSync(join(dir, ".git"), "utf8")).toBe("gitdir\n");
});

test("files outside the checkout cannot be read", async () => {
  const { run, results, dir, root } = scripted([
    read("../private"),
    read("link"),
    tool("Grep", { pattern: ".", path: ".." }),
  ]);
  writeFileSync(join(root, "private"), "hidden");
  symlinkSync(join(root, "private"), join(dir, "link"));
  await run();
  expect(results().map(({ isError }) => isError)).toEqual([true, true, true]);
});

test("a read-only call is offered, and can use, only the tools that read", async () => {
  const { run, results, model, dir } = scripted([write("a", "x"), bash("touch a")], { readOnly: true });
  await run();
  expect(model.requests[0].body.tools.map(({ name }) => name)).toEqual(["Read", "Glob", "Grep"]);
  expect(results().map(({ isError }) => isError)).toEqual([true, true]);
  expect(existsSync(join(dir, "a"))).toBe(false);
});

test("input that does not fit goes back to the model, and harms no file", async () => {
  const { run, results, dir } = scripted([write("a", "kept"), tool("Write", { file_path: "a" }), tool("Bash", {})]);
  await run();
  expect(results().slice(1)).toEqual([
    { text: expect.stringContaining("content"), isError: true },
    { text: expect.stringContaining("command"), isError: true },
  ]);
  expect(readFileSync(join(dir, "a"), "utf8")).toBe("kept");
});

test("a command's failure, silence or timeout is told to the model", async () => {
  const { run, results } = scripted([
    bash("echo No space left on device >&2; exit 3"),
    bash("cat"),
    tool("Bash", { command: "sleep 600", timeout_seconds: 0.1 }),
  ]);
  expect((await run()).kind).toBe("answered");
  expect(results()).toEqual([
    { text: "No space left on device\n\n[The command exited with code 3.]", isError: true },
    { text: "(no output)", isError: false },
    { text: expect.stringContaining("timed out after 100ms"), isError: true },
  ]);
});

test("long output keeps its start and its end", async () => {
  const { run, results } = scripted([bash("seq 500000")]);
  await run();
  expect(results()[0].text).toMatch(/^1\n2\n.*characters left out.*\n500000\n$/s);
  expect(results()[0].text.length).toBeLessThan(31_000);
});

test("the results of one turn come in one message, in order, and are bounded together", async () => {
  const { run, results, dir } = scripted([{ content: Array(12).fill(read("big").content[0]) }]);
  writeFileSync(join(dir, "big"), "x".repeat(100_000));
  await run();
  expect(results().map(({ text }) => text.length > 3000)).toEqual([...Array(4).fill(true), ...Array(8).fill(false)]);
});

test("an image is shown to the model as an image", async () => {
  const { run, model, dir } = scripted([read("a.png")]);
  writeFileSync(join(dir, "a.png"), Buffer.from("\x89PNG\r\n\x1a\n0000", "latin1"));
  await run();
  expect(model.requests[2].body.messages.at(-1).content[0].content).toMatchObject([{ type: "image" }]);
});
