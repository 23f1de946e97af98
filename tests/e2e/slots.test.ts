import { expect, test } from "bun:test";
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { bash, commits, fails, say } from "../support/agents.ts";
import { CLI } from "../support/cli.ts";
import { branchOf, project } from "../support/project.ts";

const COMMIT = "git add --all; git commit --quiet --message Work";
const does = (line) => [bash(line), say("Done.")];
const SLOTS = { workspace: { path: "../slots" } };

function expectGreenClone(shop, check, setup = "true") {
  expect(() => shop.sh(`git clone -q -b main . ../fresh; cd ../fresh; ${setup}; ${check}`)).not.toThrow();
}

const NEEDS = "echo '. ./gen/part.sh' > main.sh";
test.concurrent.each([
  ["an ignored file", `mkdir -p gen; echo true > gen/part.sh; ${NEEDS}`, {}],
  ["a file in .git/info/exclude", "echo true > x.sh; echo '. ./x.sh' > main.sh", {}],
  ["an empty folder", "mkdir logs; echo 'test -d logs' > main.sh", {}],
  ["a file among the setup hook's", `echo true > gen/part.sh; ${NEEDS}`, { setup: "mkdir -p gen; : > gen/a" }],
  ["a file among the provision hook's", `echo true > gen/part.sh; ${NEEDS}`, { provision: "mkdir gen; : > gen/a" }],
  [
    "an edit to a provisioned file",
    `echo true > gen/part.sh; ${NEEDS}`,
    { provision: "mkdir gen; echo false > gen/part.sh" },
  ],
  [
    "an edit to the output of a setup that is skipped",
    `echo true > gen/part.sh; ${NEEDS}`,
    { setup: "mkdir -p gen; echo false > gen/part.sh", setupWhenChanged: ["README.md"] },
  ],
  [
    "the setup's output for an older commit",
    `git rm -q part.sh; ${NEEDS}`,
    { setup: "mkdir -p gen; cp part.sh gen || true" },
  ],
  ["a mode that git overlooks", "git config core.fileMode false; chmod +x part.sh; echo ./part.sh > main.sh", {}],
  ["a sparse checkout of the agent's", "echo 'test ! -e sub/x' > main.sh; git sparse-checkout set backlog", {}],
])("work that passes only with %s does not land", async (_, line, hooks) => {
  const files = { ".gitignore": "gen/\n", "main.sh": "true\n", "part.sh": "true\n", "sub/x": "" };
  using shop = project({ files, config: { checks: ["sh -e main.sh"], hooks, sandbox: "off" } });
  shop.write({ ".git/info/exclude": "x.sh\n" });
  shop.agents.implementer = ({ nth }) => does(nth === 1 ? `${line}; ${COMMIT}` : "true");
  const result = await shop.run();
  expect([result.outcomes, shop.calls("reviewer")]).toEqual([{ "P-1": "blocked" }, []]);
  expect(result.story("P-1").reason).toContain("sh -e main.sh");
});

test.concurrent("the implementer is told which ignored file the checks lacked, and still has it", async () => {
  using shop = project({ files: { ".gitignore": "gen/\n", "main.sh": "true\n" }, config: { checks: ["sh main.sh"] } });
  shop.agents.implementer = ({ nth }) =>
    does(nth === 1 ? `mkdir gen; echo true > gen/part.sh; ${NEEDS}` : `git add --force gen; ${COMMIT}`);
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")[1].message).toMatch(/git ignores them.*: gen\/part\.sh\./);
  expectGreenClone(shop, "sh main.sh");
});

test.concurrent.each(["assume-unchanged", "skip-worktree"])("an edit that is marked %s is committed", async (mark) => {
  using shop = project({ files: { "main.sh": "true\n", "part.sh": "false\n" }, config: { checks: ["sh main.sh"] } });
  const line = `git update-index --${mark} part.sh; echo true > part.sh; echo '. ./part.sh' > main.sh; ${COMMIT}`;
  shop.agents.implementer = () => does(line);
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expectGreenClone(shop, "sh main.sh");
});

test.concurrent.each([
  ["its first try", ["test ! -e P-1.txt || test -e gen/x || { mkdir gen; : > gen/x; false; }"]],
  ["its own fix", ["test ! -e P-1.txt || grep -q fixed P-1.txt || { echo fixed > P-1.txt; false; }"]],
  [
    "an earlier check's edit",
    ["test ! -e P-1.txt || echo fixed > P-1.txt", "test ! -e P-1.txt || grep -q fixed P-1.txt"],
  ],
  ["what it left on the base", ["if test -e P-1.txt; then test -e gen/x; else mkdir -p gen; : > gen/x; fi"]],
])("a check does not pass by %s", async (_, checks) => {
  using shop = project({ files: { ".gitignore": "gen/\n" }, config: { checks } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "blocked" });
});

const LATIN = "$(printf 'caf\\351')";
const SOURCES = { ".gitignore": "*.log\n", "src/a.txt": "one\n", "src/deep/b.txt": "two\n" };
const LISTING = "find . -path ./.git -prune -o -path ./backlog -prune -o -type f -exec cksum {} + -o -print | sort";

test.concurrent.each([
  ["a link in a folder's place", "git mv src moved; ln -s moved src"],
  ["names that are not UTF-8", `mkdir ${LATIN}; touch ${LATIN}.txt ${LATIN}.log ${LATIN}/${LATIN}.log`],
  ["a repository in a tracked folder", "git init -q src/deep"],
  ["other line ends", `echo '*.txt eol=crlf' > .gitattributes; rm src/a.txt; git checkout src; ${COMMIT}`],
])("the next story starts as in a fresh clone, after one that left %s", async (_, line) => {
  const implementer = ({ story }) =>
    story === "P-1" ? [bash(line), say("<blocked>No.</blocked>")] : does(`${LISTING} > ../seen; touch new.txt`);
  using shop = project({ stories: ["P-1", "P-2"], files: SOURCES, config: SLOTS, agents: { implementer } });
  const fresh = shop.sh(`git clone -q . ../fresh; cd ../fresh; ${LISTING}`);
  expect((await shop.run()).outcomes).toEqual({ "P-1": "blocked", "P-2": "merged" });
  expect(shop.sh("cat ../slots/seen")).toBe(fresh);
  expect(shop.sh("git -C ../fresh pull -q; git -C ../fresh diff --name-only ORIG_HEAD -- . :!backlog")).toBe("new.txt");
});

test.concurrent.each([
  ["line ends that its .gitattributes changes", "echo '*.txt eol=crlf' > .gitattributes", "grep -qx one src/a.txt"],
  [
    "line ends from an ignored .gitattributes",
    "touch new; echo '.gita*' >> .gitignore; echo '*.txt eol=crlf' > .gitattributes; rm src/a.txt; git checkout src",
    "test ! -e new || ! grep -qx one src/a.txt",
  ],
  ["a repository in a tracked folder", "git init -q src; touch new", "test ! -e new || test -e src/.git"],
  ["an ignored file whose name is not UTF-8", `touch ${LATIN}.log new`, `test ! -e new || test -e ${LATIN}.log`],
])("no work passes by %s", async (_, line, check) => {
  using shop = project({ files: SOURCES, config: { checks: [check] }, agents: { implementer: () => does(line) } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "blocked" });
});

test.concurrent("a folder that a check has swapped for a link is back for the next check", async () => {
  const checks = ["mv src moved; ln -s moved src", "test ! -L src && test -f src/deep/b.txt"];
  using shop = project({ files: SOURCES, config: { checks } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.read("src/a.txt")).toBe("one\n");
});

test.concurrent("a check may test what the one before it built, also on its second try", async () => {
  const flaky = 'test -e gen/out && { test ! -e P-1.txt || ! mkdir "$HOME/once"; }';
  using shop = project({ files: { ".gitignore": "gen/\n" }, config: { checks: ["mkdir gen; : > gen/out", flaky] } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")).toHaveLength(1);
});

test.concurrent("a slot holds the whole tree, and the user's checkout stays sparse", async () => {
  using shop = project({ files: { "app/a": "", "far/b": "" }, config: { checks: ["test -e far/b"] } });
  shop.git("sparse-checkout", "set", "app", "backlog");
  shop.agents.implementer = () => does("mkdir new; echo x > new/c");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect([shop.files().includes("new/c"), shop.has("far/b")]).toEqual([true, false]);
});

test.concurrent("a commit that breaks the setup hook goes back to the implementer", async () => {
  using shop = project({ config: { hooks: { setup: "test ! -e broken" } } });
  shop.agents.implementer = ({ nth }) => does(nth === 1 ? ": > broken" : "git rm -q broken; : > fine");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")[1].message).toContain("the setup hook exited with code 1 on this commit");
});

test.concurrent.each([
  ["resets its branch", "git reset -q --hard main"],
  ["amends", "git rm -q first.txt; git commit -q --amend --allow-empty -m Other"],
  ["deletes its branch", `git checkout -q --detach main; git branch -D ${branchOf("P-1")}`],
  ["starts an unrelated history", `git checkout -q --orphan new; git commit -qm New; git branch -M ${branchOf("P-1")}`],
])("an agent that %s loses no earlier tip", async (_, line) => {
  using shop = project({ config: { sandbox: "off" } });
  const first = `: > first.txt; ${COMMIT}; git rev-parse HEAD > "$HOME/tip"`;
  shop.agents.implementer = ({ nth }) =>
    nth === 1 ? [bash(first), ...fails("cut off")] : does(`${line}; : > second.txt; ${COMMIT}`);
  await shop.run();
  expect(shop.git("for-each-ref", "--contains", shop.read("../home/tip").trim())).not.toBe("");
  await shop.run("clean", "--kept");
  expect(shop.git("for-each-ref", "refs/adscaile/kept")).toBe("");
});

const ADMIN = "$(git rev-parse --git-dir)";
test.concurrent.each([
  ["makes a repository in a folder", "mkdir app; git init -q app; : > app/work.txt", "merged"],
  ["makes a repository in place of the slot's", "rm .git; git init -q; : > work.txt", "merged"],
  ["damages the index", `: > work.txt; echo junk > ${ADMIN}/index`, "blocked"],
  ["deletes git's record of the slot", `: > work.txt; rm -r ${ADMIN}`, "blocked"],
  ["deletes the slot", 'rm -r "$PWD"', "blocked"],
])("a story whose agent %s stops no other", async (name, line, outcome) => {
  using shop = project({ stories: ["P-1", "P-2"], config: { ...SLOTS, sandbox: "off" } });
  shop.agents.implementer = ({ story }) => story === "P-1" && does(line);
  expect((await shop.run()).outcomes).toEqual({ "P-1": outcome, "P-2": "merged" });
  if (outcome === "merged") expect(shop.files().join()).toContain("work.txt");
  else if (name !== "deletes the slot") expect(shop.sh("ls ../slots/slot-1.abandoned-*")).toContain("work.txt");
});

async function killedAtWork(shop) {
  const { promise, resolve } = Promise.withResolvers();
  shop.agents.implementer = ({ nth }) => nth === 1 && does(': > half.txt; : > "$HOME/at-work"; sleep 60');
  const { child, ended } = shop.start();
  const poll = setInterval(() => shop.has("../home/at-work") && resolve(), 20);
  await promise;
  clearInterval(poll);
  child.kill("SIGKILL");
  await ended;
}

test.concurrent.each([
  ["the standard folder", {}],
  ["a folder of their own", SLOTS],
])("a checkout that has moved goes on with the work in its slots, in %s", async (_, config) => {
  using shop = project({ config });
  await killedAtWork(shop);
  const moved = join(shop.outside, "moved");
  renameSync(shop.dir, moved);
  expect((await shop.launch(CLI, ["--json"], { cwd: moved }).ended).outcomes).toEqual({ "P-1": "merged" });
  expect(readdirSync(moved)).toContain("half.txt");
});

test.concurrent.each([
  ["was deleted", "rm -r ../slots"],
  ["has a damaged record", "echo junk > ../slots/slot-1.jsonl"],
  ["has a damaged HEAD", "echo junk > .git/worktrees/slot-1/HEAD"],
  ["has lost its link", "rm ../slots/slot-1/.git"],
  ["has a damaged index of ours", "echo junk > ../slots/slot-1.files/index"],
])("the next run starts after a killed run's slot %s", async (_, line) => {
  using shop = project({ config: SLOTS });
  await killedAtWork(shop);
  shop.sh(line);
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent("a run outlasts git clean -x in the checkout, and says what it lost", async () => {
  using shop = project({ stories: ["P-1", "P-2"] });
  shop.agents.reviewer = ({ story }) => void (story === "P-1" && shop.git("clean", "-fdxq"));
  const result = await shop.run();
  expect(result.outcomes).toEqual({ "P-1": "merged", "P-2": "merged" });
  expect(result.stderr).toContain(".adscaile was deleted during the run");
  expect((await shop.run("status")).outcomes).toEqual(result.outcomes);
});

test.concurrent("a branch that stands in the way of one story's is named, and the others go on", async () => {
  using shop = project({ stories: ["P-1", "P-2"] });
  shop.git("branch", "adscaile/P-1");
  const result = await shop.run();
  expect(result.outcomes).toEqual({ "P-1": "waiting", "P-2": "merged" });
  expect(result.story("P-1").reason).toContain("beside the branch adscaile/P-1. Rename");
});

test.concurrent("with --parallel 1, two checks never run at once", async () => {
  const check = 'mkdir "$HOME/port" || { : > "$HOME/clash"; exit 1; }; sleep 0.7; rmdir "$HOME/port"';
  using shop = project({ stories: ["P-1", "P-2"], config: { checks: [check] } });
  shop.agents.reviewer = ({ story }) =>
    void (story === "P-1" && shop.sh(": > mine; git add mine; git commit -qm Mine"));
  shop.agents.implementer = ({ story }) => commits({ [`${story}.txt`]: "x\n" });
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged", "P-2": "merged" });
  expect(shop.has("../home/clash")).toBe(false);
});

test.concurrent("an ignored source file is named before any number of caches", async () => {
  const implementer = () => does("mkdir gen; seq -f gen/a%g.pyc 40 | xargs touch; touch gen/z.py new");
  const config = { checks: ["test ! -e new || test -n \"$(find . -name '*.py')\""] };
  using shop = project({ files: { ".gitignore": "gen/\n" }, config, agents: { implementer } });
  await shop.run();
  expect(shop.calls("implementer")[1].message).toContain("empty folders: gen/z.py, ");
});

test.concurrent("a setup hook's edit to a tracked file is undone, and named once", async () => {
  using shop = project({ config: { hooks: { setup: "echo more >> README.md" }, checks: ["! grep more README.md"] } });
  const { outcomes, stderr } = await shop.run();
  expect(outcomes).toEqual({ "P-1": "merged" });
  expect(stderr.match(/leaves README.md changed/g)).toHaveLength(1);
});

test.concurrent("with no checks, a commit that breaks the setup hook does not land", async () => {
  using shop = project({ config: { checks: [], hooks: { setup: "test ! -e broken" } } });
  shop.agents.implementer = () => does(": > broken");
  expect((await shop.run()).story("P-1").reason).toContain("the setup hook exited with code 1");
  expect(shop.landed()).toEqual([]);
});
