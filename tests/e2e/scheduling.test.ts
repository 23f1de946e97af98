import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { ROOT } from "../support/cli.ts";
import { project } from "../support/project.ts";

const PAGE = readFileSync(join(ROOT, "docs/scheduling.md"), "utf8");
const blocks = (kind) => [...PAGE.matchAll(new RegExp(`^\`\`\`${kind}\n(.*?)^\`\`\``, "gms"))].map(([, text]) => text);

test.concurrent("in an empty environment, cron's night pauses with no error, and the unit's night finishes its work", async () => {
  using shop = project({ stories: ["P-1", "P-2"] });
  const { HOME: home, ...env } = shop.env;
  const variables = Object.entries({ ...env, PATH: `${home}/bin:${env.PATH}` });
  for (const folder of ["bin", ".config/adscaile"]) mkdirSync(join(home, folder), { recursive: true });
  symlinkSync(join(ROOT, "lib/cli/launcher.cjs"), join(home, "bin/adscaile"));
  symlinkSync(shop.dir, join(home, "shop"));
  writeFileSync(join(home, ".config/adscaile/env"), variables.map(([name, value]) => `${name}='${value}'\n`).join(""));
  const bare = (...argv) => Bun.spawn(["env", "-i", `HOME=${home}`, ...argv], { cwd: home, stderr: "ignore" }).exited;

  const line = blocks("cron")[0].split(" ").slice(5).join(" ");
  expect(line).not.toContain("%");
  expect(await bare("PATH=/usr/bin:/bin", "/bin/sh", "-c", line.replace("--budget 50", "--budget 0.02"))).toBe(0);
  expect(readFileSync(join(home, "adscaile.log"), "utf8")).toContain("Run paused");

  const command = blocks("ini")[0].match(/^ExecStart=(.*)/m)[1];
  const words = command.split(" ").map((word) => word.replace("%h", home));
  expect(await bare(...variables.map((pair) => pair.join("=")), ...words)).toBe(0);
  expect(shop.landed().sort()).toEqual(["P-1", "P-2"]);
});

test("the hosted jobs are YAML, and their steps are shell", () => {
  const [github, azure] = blocks("yaml").map((text) => parse(text));
  const scripts = [...github.jobs.night.steps, ...azure.jobs[0].steps].flatMap((step) => step.run ?? step.bash ?? []);
  expect(scripts.map((script) => Bun.spawnSync(["bash", "-n", "-c", script]).exitCode)).toEqual([0, 0, 0, 0, 0, 0]);
});
