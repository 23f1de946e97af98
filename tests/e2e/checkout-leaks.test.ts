import { expect, test } from "bun:test";
import { checkoutLeaks } from "../../lib/slots/checkout-leaks.ts";
import { project } from "../support/project.ts";

const SITE = "lib/python3.12/site-packages";
const venv = (at, file, text) => `mkdir -p ${at}/bin ${at}/${SITE}; touch ${at}/pyvenv.cfg ${at}/bin/python
  echo "${text}" > ${at}/${SITE}/${file}`;
const MODULES = "mkdir -p node_modules/.bin node_modules/@shop node_modules/jest; touch node_modules/jest/cli.js";
const JEST = `${MODULES}; ln -s ../jest/cli.js node_modules/.bin/jest`;

function leaks(line, { path = "", variable, copy = [], commands = ["npm test"], hooks = [] }) {
  using shop = project({ files: { "src/shop.js": "", "bin/tool": "#!/bin/sh" } });
  shop.sh(line);
  const env = { PATH: `${path && `${shop.dir}/${path}`}:/usr/bin`, PYTHONPATH: variable?.replace("ROOT", shop.dir) };
  const rooted = (lines) => lines.map((one) => one.replace("ROOT", shop.dir));
  const given = { passed: ["PYTHONPATH"], copy, commands: rooted(commands), hooks: rooted(hooks) };
  return checkoutLeaks({ root: shop.dir, env, ...given });
}

test.each([
  ["an editable install in the checkout's venv", venv(".venv", "shop.pth", "$PWD/src"), { path: ".venv/bin" }, ".venv"],
  [
    "an editable install in a venv elsewhere",
    venv("../env", "__editable___shop_finder.py", "MAPPING = {'shop': '$PWD/src'}"),
    { path: "../env/bin" },
    "/env",
  ],
  ["a copy of such a venv", venv(".venv", "shop.egg-link", "$PWD"), { copy: [".venv"] }, "workspace.copy"],
  ["the checkout's own programs on the PATH", "true", { path: "bin" }, "tool"],
  ["a link to its code on the PATH", "mkdir ../bin; ln -s $PWD/src/shop.js ../bin/shop", { path: "../bin" }, "shop.js"],
  ["its dependency, called by a bare name", JEST, { path: "node_modules/.bin", commands: ["jest --ci"] }, "jest"],
  ["a venv that a check names", venv("../env", "a.pth", "$PWD/src"), { commands: ["ROOT/../env/bin/python"] }, "/env"],
  ["a check that names its folder", "true", { commands: ["PYTHONPATH=ROOT/src pytest"] }, "a check names"],
  [
    "a hook that links its linked packages",
    `${MODULES}; ln -s ../../src node_modules/@shop/a`,
    { hooks: ['ln -s "ROOT/node_modules" .'] },
    "a hook names",
  ],
  ["a variable that names its folder", "true", { variable: "/usr:ROOT/src" }, "PYTHONPATH"],
  ["a copy of linked packages", `${MODULES}; ln -s ../../src node_modules/@shop/a`, { copy: ["node_modules"] }, "copy"],
])("%s is named", (_, line, given, name) => {
  expect(leaks(line, given)).toEqual([expect.stringContaining(name)]);
});

test.each([
  ["a venv of dependencies", venv(".venv", "a.pth", "import os"), { path: ".venv/bin", copy: [".venv"] }],
  ["an editable install of another project", venv("../env", "a.pth", "$PWD-two/src"), { path: "../env/bin" }],
  ["the PATH of npx", JEST, { path: "node_modules/.bin", copy: ["node_modules"] }],
  ["a hook that links plain dependencies", JEST, { hooks: ["ln -s ROOT/node_modules ."] }],
  ["a relative search path", "true", { variable: "src" }],
])("%s gives no warning", (_, line, given) => {
  expect(leaks(line, given)).toEqual([]);
});

test("the run and the doctor both give the warning", async () => {
  using shop = project({ config: { env: ["NODE_PATH"] } });
  shop.env.NODE_PATH = shop.dir;
  expect((await shop.run()).stderr).toContain("NODE_PATH names");
  expect((await shop.run("doctor")).json.findings).toContainEqual(
    expect.objectContaining({ status: "warning", message: expect.stringContaining("NODE_PATH names") }),
  );
});
