import { expect, test } from "bun:test";
import { bash, commits, say, write } from "../support/agents.ts";
import { has } from "../support/programs.ts";
import { project } from "../support/project.ts";

const leavesUncommitted = () => [write("cart.txt", "cart\n"), say("Done.")];

test.concurrent("branches and the runner's commits follow the configured patterns", async () => {
  using shop = project({
    stories: { "P-1": { title: "Search by tag" } },
    config: { git: { branch: "feature/{key}-{slug}", commitMessage: "feat({key}): {title}" } },
    agents: { implementer: leavesUncommitted },
  });
  expect((await shop.run()).story("P-1")).toMatchObject({ outcome: "merged", branch: "feature/P-1-search-by-tag" });

  const subjects = shop.git("log", "--format=%s").split("\n").slice(0, -1);
  expect(subjects).toContain("feat(P-1): Search by tag");
  for (const subject of subjects) expect(subject).toStartWith("feat(");
});

test.concurrent("a commit hook runs in the slot, and its complaint goes back to the agent", async () => {
  using shop = project({
    agents: { implementer: ({ nth }) => [write("cart.txt", nth === 1 ? "TODO\n" : "cart\n"), say("Done.")] },
  });
  shop.write({ ".git/hooks/pre-commit": "#!/bin/sh\n! grep -qs TODO cart.txt || { echo Finish the TODO; exit 1; }\n" });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.calls("implementer")[1].message).toContain("Finish the TODO");
  expect(shop.read("cart.txt")).toBe("cart\n");
});

test.concurrent.skipIf(!has("ssh-keygen"))("where commits must be signed, all that land are", async () => {
  using shop = project();
  shop.sh(`
    ssh-keygen -q -t ed25519 -N "" -f "$HOME/key"
    echo "test@example.com $(cat "$HOME/key.pub")" > "$HOME/signers"
    git config gpg.format ssh
    git config gpg.ssh.allowedSignersFile "$HOME/signers"
    git config user.signingKey "$HOME/key"
    git config commit.gpgSign true`);
  const start = shop.tip();
  let reviewed;
  shop.agents.reviewer = () => {
    reviewed = shop.git("log", "--format=%G?", "main..adscaile/P-1/work");
  };

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(reviewed).toBe("G");
  expect(shop.git("log", "--format=%G?", `${start}..main`)).toBe("G\nG\nG");
});

function addSubmodule(shop) {
  shop.sh(`
    git clone --quiet . ../library
    git -c protocol.file.allow=always submodule add --quiet "${shop.outside}/library" library`);
  shop.commit();
}

test.concurrent("submodules are in place in a slot", async () => {
  using shop = project({ config: { checks: ["test -f library/README.md"] } });
  addSubmodule(shop);
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent("work inside a submodule blocks the story, and is kept", async () => {
  const implementer = () => [bash("echo precious > library/patch.txt"), ...commits({ "cart.txt": "cart\n" })];
  using shop = project({ agents: { implementer } });
  addSubmodule(shop);

  expect((await shop.run()).story("P-1")).toMatchObject({
    outcome: "blocked",
    reason: expect.stringMatching(/submodule/i),
  });
  expect(shop.sh("find .. -name patch.txt -exec cat {} +")).toContain("precious");
});

test.concurrent.skipIf(!has("git-lfs"))("LFS files are in place in a slot, and land as pointers", async () => {
  using shop = project({
    config: { checks: ["grep -q pixels logo.bin"] },
    agents: { implementer: () => commits({ "banner.bin": "more pixels\n" }) },
  });
  shop.sh("git lfs install; git lfs track '*.bin'");
  shop.commit({ "logo.bin": "pixels\n" });

  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.git("show", "main:banner.bin")).toContain("oid sha256:");
  expect(shop.read("banner.bin")).toBe("more pixels\n");
});

test.concurrent("hooks in an ignored folder, as Husky makes it, run in the slot too", async () => {
  using shop = project({ files: { ".gitignore": ".husky/\n" } });
  shop.write({ ".husky/_/commit-msg": '#!/bin/sh\necho "Hooked: yes" >>"$1"\n' });
  shop.git("config", "core.hooksPath", ".husky/_");
  expect((await shop.run("--story", "P-1")).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.git("log", "--format=%B")).toContain("Hooked: yes");
});

test.concurrent("no check passes by an edit that a submodule has been told to overlook", async () => {
  const line = "touch new; cd library; git update-index --skip-worktree README.md; echo patched > README.md";
  using shop = project({
    config: { checks: ["test ! -e new || grep patched library/README.md"] },
    agents: { implementer: () => [bash(line), say("Done.")] },
  });
  addSubmodule(shop);
  expect((await shop.run()).outcomes).toEqual({ "P-1": "blocked" });
});

test.concurrent("a story lands in a checkout whose git folder lies elsewhere", async () => {
  using shop = project();
  shop.git("init", "--quiet", "--separate-git-dir", "../elsewhere");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.read("P-1.txt")).toContain("P-1");
});

test.concurrent("a file that is older than its filter is not committed anew", async () => {
  using shop = project({
    files: { "old.dat": "plain\n" },
    agents: { implementer: () => [bash("touch old.dat"), ...leavesUncommitted()] },
  });
  shop.commit({ ".gitattributes": "*.dat filter=upper\n" });
  shop.git("config", "filter.upper.clean", "tr a-z A-Z");
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
  expect(shop.git("show", "main:old.dat")).toBe("plain");
});

test.concurrent("with core.fileMode off, the implementer is told how to make a script executable", async () => {
  const implementer = ({ message }) => [
    bash(`echo true > t.sh; chmod +x t.sh; ${message.match(/git add --chmod=\+x/) ?? "git add"} t.sh; git commit -m T`),
    say("Done."),
  ];
  using shop = project({ config: { checks: ["test ! -e t.sh || ./t.sh"] }, agents: { implementer } });
  shop.git("config", "core.fileMode", "false");
  await shop.run();
  expect(shop.git("ls-tree", "main", "t.sh")).toStartWith("100755");
});

test.concurrent("a backlog that a sparse checkout leaves out is named", async () => {
  using shop = project();
  shop.git("sparse-checkout", "set", "src");
  expect((await shop.run()).stderr).toContain("git sparse-checkout add backlog");
});

test.concurrent("a file that the agent has staged anew for a filter lands so", async () => {
  const line = "echo '*.dat filter=upper' > .gitattributes; git add --renormalize .";
  using shop = project({ files: { "old.dat": "plain\n" }, agents: { implementer: () => [bash(line), say("Done.")] } });
  shop.git("config", "filter.upper.clean", "tr a-z A-Z");
  await shop.run();
  expect(shop.git("show", "main:old.dat")).toBe("PLAIN");
});

test.concurrent("what the setup hook builds inside a submodule is not held against the story", async () => {
  using shop = project({ config: { hooks: { setup: "touch library/built.o" }, checks: ["test -e library/built.o"] } });
  addSubmodule(shop);
  const { outcomes, stderr } = await shop.run();
  expect(outcomes).toEqual({ "P-1": "merged" });
  expect(stderr).not.toContain("tracked files");
});
