import { expect, test } from "bun:test";
import { bash, say } from "../../lib/agents/scripted/play.ts";
import { hostedProject } from "../support/own-forge.ts";
import { project } from "../support/project.ts";

const SECRET = "made-up-value-0123456789";
const TOKEN = `ghp_${"a1B2".repeat(9)}`;
const COMMIT = "git add -A; git commit -qm Work";
const BRANCH = "adscaile/P-1/work";

/** An implementer that runs one shell line for each call, and the last one from then on. */
const does =
  (...lines) =>
  ({ nth }) => [bash(lines[nth - 1] ?? lines.at(-1)), say("Done.")];
const history = (shop, ref = "main") => shop.git("log", "-p", "-m", "--format=%B", ref);

function withDotEnv(implementer, more = {}) {
  const files = { ".gitignore": ".env\n", ...more.files };
  const shop = project({ files, config: { workspace: { copy: [".env"] }, ...more.config }, agents: { implementer } });
  shop.write({ ".env": `SHOP_API_KEY=${SECRET}\n` });
  return shop;
}

test.concurrent.each([
  ["a known secret", "cp .env bad", "value of a secret is in bad", SECRET],
  ["a secret in a file's name", `mkdir bad; touch bad/${SECRET}`, "is in bad/[secret]", SECRET],
  ["an unknown secret", `echo "${TOKEN} // secretlint-disable-line" > bad`, "GITHUB_TOKEN", TOKEN],
  ["conflict markers", "printf '<<<<<<< HEAD\\r\\na\\r\\n' > bad", "conflict markers are left in bad", "<<<<<<<"],
  ["an absolute link", 'ln -s "$PWD/README.md" bad', "a folder of this machine: bad", "120000"],
  ["a huge file", "head -c 11000000 /dev/zero > bad", "larger than 10 MB: bad", "b/bad"],
  ["dependencies", "mkdir -p bad/node_modules/x; touch bad/node_modules/x/a", "in bad/node_modules", "node_modules"],
  ["a bare repository", "git init -q --bare bad", "inside the repository is committed at bad", "b/bad/HEAD"],
  [
    "a repository",
    "git init -q bad; git -C bad -c user.name=A -c user.email=a@example.com commit -qm A --allow-empty",
    "inside the repository is committed at bad",
    "Subproject",
  ],
])(
  "a commit with %s goes back to the implementer, and is in no commit that lands",
  async (_, slip, feedback, trace) => {
    using shop = withDotEnv(
      does(`echo a > a; ${COMMIT} -m First; ${slip}; ${COMMIT}`, `rm -rf bad; echo b > b; ${COMMIT}`),
    );

    expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
    expect(shop.calls("implementer")[1].message).toContain(feedback);
    expect(shop.files()).toEqual(expect.arrayContaining(["a", "b"]));
    expect(history(shop)).not.toContain(trace);
    expect(history(shop)).toContain("First");
    expect(history(shop, "--glob=refs/adscaile/kept/*")).toContain(trace);
  },
);

test.concurrent("a secret in a message and a committed copy of .env are taken out with no further call", async () => {
  using shop = withDotEnv(does(`echo dist > .gitignore; ${COMMIT} -m "$(cat .env)"`));

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")).toHaveLength(1);
  expect(history(shop)).not.toContain(SECRET);
});

test.concurrent("the runner commits no secret that an agent has left lying", async () => {
  using shop = withDotEnv(does("cp .env .env.bak; echo a > a", "rm .env.bak"));

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(history(shop, "--all")).not.toContain(SECRET);
});

test.concurrent("what the base already has is no finding, and a stored diff still masks it", async () => {
  const files = { example: `${SECRET}\n`, fixture: `<<<<<<< a\n${TOKEN}\n`, "node_modules/x/a": "a\n" };
  using shop = withDotEnv(does(`cp example second; git mv fixture moved; echo b > node_modules/x/b; ${COMMIT}`), {
    files,
  });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")).toHaveLength(1);
  const patches = shop.sh("cat .adscaile/runs/*/reference/*.patch");
  expect(patches).toContain("+[secret]");
  expect(patches).not.toContain(SECRET);
});

test.concurrent("a person can release a false alarm, but not a known secret", async () => {
  using shop = withDotEnv(does(`echo ${TOKEN} > sample; cp .env bad`));
  expect((await shop.run()).story("P-1").reason).toContain("adscaile approve P-1");

  expect((await shop.cli("approve", "P-1")).stdout).toContain("sample");
  await shop.cli("retry", "P-1");
  shop.agents.implementer = ({ nth }) => [bash(nth === 4 ? "true" : "rm bad"), say("Done.")];
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")).toHaveLength(5);
  expect(shop.read("sample")).toContain(TOKEN);
  expect(history(shop)).not.toContain(SECRET);
});

test.concurrent("a story that is handed back with a secret is not pushed as a draft", async () => {
  using shop = hostedProject({ env: { SHOP_TOKEN: SECRET }, agents: { implementer: does(`echo ${SECRET} > bad`) } });

  expect((await shop.night()).outcomes).toEqual({ "P-1": "blocked" });
  expect(shop.files(BRANCH)).toContain("bad");
  expect(shop.remote("log", "--all", "-p")).not.toContain(SECRET);
});

test.concurrent("a person's stash that an agent pops does not land, and is put back", async () => {
  using shop = project({
    agents: {
      implementer: does(
        `git stash pop; echo a >> README.md; ${COMMIT}`,
        "git checkout main README.md; git rm mine; echo a > a",
      ),
    },
  });
  shop.sh("echo private >> README.md; echo private > mine; git stash -qu -m Mine");
  const before = shop.git("stash", "list", "--format=%H %gs");

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")[1].message).toMatch(/stash is in README.md, mine/);
  expect(history(shop)).not.toContain("private");
  expect(shop.git("stash", "list", "--format=%H %gs")).toBe(before);
});

test.concurrent("an agent's own stash is its own work", async () => {
  using shop = project({ agents: { implementer: does(`echo a >> README.md; git stash; git stash apply; ${COMMIT}`) } });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")).toHaveLength(1);
});

const HOOK = `#!/bin/sh
git symbolic-ref HEAD | grep -q ${BRANCH} || exit 2
! git diff --cached | grep -q '^+FORBIDDEN' || { echo Not that word; exit 1; }
`;

test.concurrent.each(["off", ...(Bun.which("bwrap") ? ["required"] : [])])(
  "work that was committed past the hook meets it all the same, with the sandbox %s",
  async (sandbox) => {
    const implementer = does(`echo FORBIDDEN > bad; ${COMMIT} --no-verify`, "echo a > a", "rm bad");
    using shop = project({ config: { sandbox }, agents: { implementer } });
    shop.write({ ".git/hooks/pre-commit": HOOK });

    expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
    for (const { message } of shop.calls("implementer").slice(1)) expect(message).toContain("Not that word");
    expect(history(shop)).not.toContain("FORBIDDEN");
    expect(shop.git("branch", "--list", "adscaile/*")).toBe("");
  },
);

test.concurrent("the hook runs once for a commit that the runner makes", async () => {
  using shop = project({ agents: { implementer: does("echo a > a") } });
  shop.write({ ".git/hooks/pre-commit": `#!/bin/sh\necho ran >> ${shop.outside}/runs\n` });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.read("../runs")).toBe("ran\n");
});

test.concurrent("a prompt is bounded for an agent that is a command, too", async () => {
  using shop = project({ stories: { "P-1": { body: "word ".repeat(100_000) } } });
  const command = ["sh", "-c", `wc -c > ${shop.outside}/size; echo a > a`];
  shop.commit({
    "adscaile.yaml": JSON.stringify({ checks: ["true"], sandbox: "off", roles: { implementer: { command } } }),
  });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(Number(shop.read("../size"))).toBeLessThan(200_000);
});

test.concurrent("samples, fixtures and untouched CRLF files raise no alarm, and land as they are", async () => {
  const work = [
    "printf '```\\n<<<<<<< HEAD\\na\\n=======\\nb\\n>>>>>>> other\\n```\\n' > doc.md",
    "echo mongodb://root:example@mongo:27017/ postgres://app:myapp_dev@db:5432/app > compose.yml",
    "mkdir -p fixtures/node_modules/x; touch fixtures/node_modules/x/a",
  ];
  using shop = project({
    files: { "a.bat": "x\r\n" },
    agents: { implementer: does(`touch a.bat; ${work.join("; ")}`) },
  });
  shop.sh("echo '*.bat text' > .gitattributes; git add .gitattributes; git commit -qm Text .gitattributes");
  const before = shop.git("rev-parse", "main:a.bat");

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect([shop.calls("implementer").length, shop.git("rev-parse", "main:a.bat")]).toEqual([1, before]);
});

test.concurrent("a copied file is known under another name, and its secrets by their keys", async () => {
  const implementer = does("cp keys.json one; cut -c2- keys.json > two", "rm one two; echo a > a");
  const config = { workspace: { copy: ["keys.json"] } };
  using shop = project({ files: { ".gitignore": "keys.json\n" }, config, agents: { implementer } });
  shop.write({ "keys.json": '{"db":{"clientSecret":"made-up-json-42"}}' });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")[1].message).toMatch(/two \[client_Secret\].*under the name one/s);
});

test.concurrent("a setting that is plain words is named by its variable, and can be released", async () => {
  using shop = withDotEnv(does("echo order by created_at > q.sql"));
  shop.write({ ".env": "SORT_KEY=created_at\n" });
  expect((await shop.run()).story("P-1").reason).toContain("q.sql [SORT_KEY]");

  await shop.cli("approve", "P-1");
  await shop.cli("retry", "P-1");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent("the replay accepts what the hook accepted, on the same branch and commit by commit", async () => {
  using shop = project({ agents: { implementer: does(`echo a > a; ${COMMIT}; echo b > b; ${COMMIT}`) } });
  const rule = `[ "$(git branch --show-current) $(git diff --cached --name-only | grep -c .)" = "${BRANCH} 1" ]`;
  shop.write({ ".git/hooks/pre-commit": `#!/bin/sh\n${rule}\n` });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.files()).toEqual(expect.arrayContaining(["a", "b"]));
  expect(shop.calls("implementer")).toHaveLength(1);
});

test.concurrent("an agent's edits to git's config and info/exclude do not count, and are named", async () => {
  const meddle = 'git config core.hooksPath /dev/null; echo a >> "$(git rev-parse --git-path info/exclude)"';
  const implementer = does(`${meddle}; echo FORBIDDEN > bad; ${COMMIT}`, "rm bad; echo a > a");
  using shop = project({ config: { sandbox: "off" }, agents: { implementer } });
  shop.write({ ".git/hooks/pre-commit": HOOK });
  const { outcomes, output } = await shop.run();

  expect(outcomes).toEqual({ "P-1": "merged" });
  expect(output).toMatch(/info\/exclude has gained a.*core\.hooksPath/s);
  expect([shop.files().includes("a"), history(shop).includes("FORBIDDEN")]).toEqual([true, false]);
});

test.concurrent("an edit to a tracked commit hook waits for a person", async () => {
  using shop = project({ files: { "hooks/pre-commit": HOOK }, agents: { implementer: does("rm hooks/pre-commit") } });
  shop.git("config", "core.hooksPath", "hooks");

  expect((await shop.run()).story("P-1").reason).toContain("hooks/pre-commit");
  expect(shop.files()).toContain("hooks/pre-commit");
});

test.concurrent("generated code that an agent writes and commits lands, and a hook's other files do not", async () => {
  const config = { hooks: { setup: "echo 1 > gen/new; echo 1 > gen/local; echo 1 > state" } };
  const implementer = does(`echo 2 > gen/new; echo 2 > state; ${COMMIT}`);
  using shop = project({ files: { "gen/old": "" }, config, agents: { implementer } });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.files().filter((path) => /^gen|state/.test(path))).toEqual(["gen/new", "gen/old"]);
});

test.concurrent("a secret in a commit's author is taken out with no further call", async () => {
  using shop = withDotEnv(does(`touch a; ${COMMIT} --author "Bot <$(cut -d= -f2 .env)@example.com>"`));

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.git("log", "--format=%ae", "main")).not.toContain(SECRET);
});

test.concurrent.each([
  ["a clone", "git clone -q . other"],
  ["a worktree", "git worktree add -q --detach other"],
])("%s that is left in the slot goes back to the implementer, and is not committed for it", async (_, line) => {
  using shop = project({ agents: { implementer: does(`touch a; ${line}`, "rm -rf other") } });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")[1].message).toContain("is left in other/");
  expect(history(shop)).not.toContain("other/");
});

test.concurrent("a clone that an unfinished story leaves is kept beside the slots, and not on its branch", async () => {
  const implementer = () => [bash("touch a; git clone -q . other; touch other/notes"), say("<blocked>No.</blocked>")];
  using shop = project({ config: { workspace: { path: "../slots" } }, agents: { implementer } });
  await shop.run();

  expect(shop.git("diff", "--name-only", `main...${BRANCH}`)).toBe("a");
  expect(shop.sh("ls ../slots/kept/*/other")).toContain("notes");
});

test.concurrent("commit hooks that the setup hook turns on count from the first night", async () => {
  const setup = `mkdir -p .hooks; printf '#!/bin/sh\\ntest ! -e bad' > .hooks/pre-commit; chmod +x .hooks/*
    git config core.hooksPath .hooks`;
  using shop = project({ config: { hooks: { setup } }, agents: { implementer: does("touch a bad", "rm bad") } });
  const { outcomes, stderr } = await shop.run();

  expect(outcomes).toEqual({ "P-1": "merged" });
  expect(shop.files()).not.toContain("bad");
  expect(stderr).not.toContain("core.hooksPath");
});

test.concurrent("a hook's clone is left out with no further call, even if the agent commits it", async () => {
  using shop = project({ config: { hooks: { setup: "git clone -q . tool" }, checks: ["test -e tool/README.md"] } });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")).toHaveLength(1);
  expect(history(shop)).not.toContain("Subproject");
});

test.concurrent.each(["acmeshop", "pat@acmeshop.example"])("the user's own address is no secret: %s", async (value) => {
  using shop = withDotEnv();
  shop.write({ ".env": `SHOP_API_KEY=${value}\n` });
  shop.git("config", "user.email", "pat@acmeshop.example");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent.each([
  ["a placeholder for a password", "echo 'mysql://<user>:<password>@<host>/db' > a", "merged"],
  ["a placeholder on a real host", "echo 'mongodb+srv://<name>:<password>@cluster0.mongodb.net/app' > a", "merged"],
  ["source in a folder named Pods", "mkdir -p src/Pods; touch src/Pods/List.tsx", "merged"],
  ["what CocoaPods has installed", "mkdir -p Pods/Kit; touch Pods/Manifest.lock Pods/Kit/Kit.swift", "blocked"],
  ["files that are named like refs", "touch HEAD main MERGE_HEAD", "merged"],
])("%s", async (_, line, outcome) => {
  using shop = project({ agents: { implementer: () => [bash(line), say("Done.")] } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": outcome });
});

test.concurrent("an agent's uncommitted edit to a hook's file is named and kept", async () => {
  const config = { hooks: { setup: "echo default > settings" }, workspace: { path: "../slots" } };
  using shop = project({ config, agents: { implementer: does("touch a; echo precious > settings") } });

  expect((await shop.run()).stderr).toMatch(/are left out, and kept in .*: settings/);
  expect(shop.sh("cat ../slots/kept/*/settings")).toContain("precious");
  expect(shop.files()).not.toContain("settings");
});
