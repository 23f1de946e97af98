import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { bash, commits, rejects, say } from "../support/agents.ts";
import { ROOT } from "../support/cli.ts";
import { branchOf, project } from "../support/project.ts";

test("the repository's .env and bunfig.toml do not reach the installed runner", async () => {
  using shop = project({
    config: { env: ["FROM_DOTENV"], checks: ['test -z "$FROM_DOTENV"'] },
    files: {
      ".env": "FROM_DOTENV=canary\n",
      "bunfig.toml": 'preload = ["./preload.ts"]\n',
      "preload.ts": 'require("node:fs").writeFileSync(import.meta.dir + "/preloaded", "");\n',
    },
  });

  const child = Bun.spawn(["node", join(ROOT, "lib/cli/launcher.cjs")], {
    cwd: shop.dir,
    env: shop.env,
    stdio: ["ignore", "ignore", "ignore"],
  });

  expect(await child.exited).toBe(0);
  expect(shop.landed()).toEqual(["P-1"]);
  expect(shop.has("preloaded")).toBe(false);
});

test("agents, checks and hooks get the allow-list and the names in config, and nothing else", async () => {
  const dump = (name) => `env > "$HOME/${name}.env"`;
  using shop = project({
    config: { env: ["WANTED"], checks: [dump("check")], hooks: { setup: dump("hook") } },
    env: { WANTED: "yes", GITHUB_TOKEN: "canary-token", CLAUDECODE: "canary", CLAUDE_CODE_ENTRYPOINT: "canary" },
    agents: { implementer: () => [bash(dump("agent")), ...commits({ "a.txt": "a" })] },
  });

  await shop.run();

  for (const name of ["agent", "check", "hook"]) {
    const seen = readFileSync(join(shop.env.HOME, `${name}.env`), "utf8");
    expect(seen).toContain("WANTED=yes");
    expect(seen).not.toMatch(/canary|ANTHROPIC/);
  }
});

test("secrets of the environment and of copied files are masked wherever we write", async () => {
  const show = "cat .env; echo $SHOP_TOKEN";
  const leak = () => [say("It uses canary-in-file, canary-in-url and canary-in-env.")];
  using shop = project({
    config: { env: ["SHOP_TOKEN"], workspace: { copy: [".env"] }, checks: [`test ! -e a.txt || { ${show}; false; }`] },
    files: { ".gitignore": ".env\n" },
    env: { SHOP_TOKEN: "canary-in-env" },
    agents: {
      implementer: () => [bash(`${show}; echo canary-in-file; touch a.txt`), ...leak()],
      blocker: leak,
    },
  });
  shop.write({ ".env": '\uFEFFAPI_KEY="canary-in-file"\r\nexport DB=postgres://shop:canary-in-url@db/shop\r\n' });

  const result = await shop.run();

  const state = readdirSync(join(shop.dir, ".adscaile"), { recursive: true, withFileTypes: true });
  const files = state.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  expect(shop.calls("implementer")[0].results.join()).toContain("DB=postgres");
  expect(shop.note("P-1")).toContain("[secret]");
  expect(files.filter((file) => existsSync(file) && readFileSync(file).includes("canary-in"))).toEqual([]);
  expect(result.output + shop.read("backlog/P-1.md")).not.toContain("canary-in");
});

test("with no sandbox, an agent's commit on the base pauses the run, and a resume goes on", async () => {
  using shop = project({ stories: ["P-1", "P-2"] });
  const merge = `echo a > a.txt && git add . && git commit -m Early && git -C ${shop.dir} merge ${branchOf("P-1")}`;
  shop.agents.implementer = ({ story, nth }) => story === "P-1" && nth === 1 && [bash(merge), say("Done.")];

  const paused = await shop.run("--parallel", "1");
  const resumed = await shop.run("resume");

  expect(paused).toMatchObject({ code: 3, output: expect.stringMatching(/nobody reviewed.*put main back to/) });
  expect(resumed.outcomes["P-2"]).toBe("merged");
});

test("a person's commit, and their merge of a handed-back branch, do not pause the run", async () => {
  using shop = project({ stories: ["P-1", "P-2"] });
  shop.agents.reviewer = ({ story }) => story === "P-1" && rejects("No.");
  shop.agents.implementer = ({ story }) => {
    if (story !== "P-2") return;
    shop.git("merge", "--no-edit", branchOf("P-1"));
    shop.commit({ "mine.txt": "mine" });
  };

  const result = await shop.run("--parallel", "1");

  expect(result.outcomes["P-2"]).toBe("merged");
  expect(shop.files()).toEqual(expect.arrayContaining(["P-1.txt", "P-2.txt", "mine.txt"]));
});
