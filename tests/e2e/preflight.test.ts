import { expect, test } from "bun:test";
import { bash, commits, say } from "../support/agents.ts";
import { has } from "../support/programs.ts";
import { project } from "../support/project.ts";

const SUBMODULE = `git clone -q . ../lib
  git -c protocol.file.allow=always submodule -q add "$PWD/../lib" lib && git commit -qm Submodule`;

const filter = (smudge, clean) => `git config filter.vault.smudge '${smudge}'; git config filter.vault.clean '${clean}'
  git config filter.vault.required true; touch .git/key
  echo 'vault.txt filter=vault' > .gitattributes; echo text > vault.txt; git add --all; git commit -qm Vault`;
const NEEDS_KEY = 'test -e "$(git rev-parse --git-dir)/key" && cat';

async function expectRefusal(shop, cure) {
  const { code, stderr } = await shop.cli();
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cure) });
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(shop.calls()).toEqual([]);
  const { findings } = (await shop.run("doctor")).json;
  expect(findings.find(({ check, status }) => check === "base" && status === "failure").fix).toContain(cure);
}

test.concurrent.each([
  ["a branch named like the stories' folder", "git branch adscaile", "git branch -m adscaile"],
  ["a ref named like the folder of kept work", "git update-ref refs/adscaile HEAD", "git update-ref -d"],
  ["a filter that cannot check out", filter(NEEDS_KEY, "cat"), 'filter "vault"'],
  ["a filter that cannot check in", filter("cat", NEEDS_KEY), 'filter "vault"'],
  ["a submodule that is gone", `${SUBMODULE}; rm -rf ../lib`, ".gitmodules"],
  [
    "a submodule's commit that was never pushed",
    `${SUBMODULE}; git -C lib -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m New; git commit -qam New`,
    "pushed",
  ],
])("%s is refused at the start and by the doctor, with the cure", async (_, line, cure) => {
  using shop = project({ config: { agent: { command: ["true"] } } });
  shop.sh(line);
  await expectRefusal(shop, cure);
});

test.concurrent("a filter and a submodule that work are let through", async () => {
  using shop = project({ config: { checks: ["test -e lib/README.md && grep -x text vault.txt"] } });
  shop.sh(`${SUBMODULE}; ${filter("tr A-Z a-z", "tr a-z A-Z")}`);
  expect((await shop.run()).outcomes).toEqual({ "P-1": "merged" });
});

test.skipIf(!has("git-crypt"))("a clone that git-crypt has unlocked is refused, and a locked one works", async () => {
  using shop = project();
  shop.sh("git-crypt init");
  shop.commit({ ".gitattributes": "vault.txt filter=git-crypt diff=git-crypt\n", "vault.txt": "made up\n" });
  const { code, stderr } = await shop.cli();
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("stays locked") });

  shop.sh("git clone -q . ../locked; cd ../locked; git config user.name T; git config user.email t@example.com");
  expect((await shop.run("--repo", `${shop.outside}/locked`)).outcomes).toEqual({ "P-1": "merged" });
});

test.concurrent.each([
  ["git-crypt", "blocked"],
  ["nbstripout", "merged"],
])("in a clone without the filter %s, a story that writes one of its files is %s", async (filter, outcome) => {
  const files = { "deep/.gitattributes": `vault/** filter=${filter}\n` };
  using shop = project({ files, agents: { implementer: () => commits({ "deep/vault/new.txt": "plain\n" }) } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": outcome });
});

test.skipIf(!has("git-lfs"))("an LFS file that cannot be fetched stops the run, with the cure", async () => {
  using shop = project();
  shop.sh("git lfs install; git lfs track '*.bin'");
  shop.commit({ "logo.bin": "pixels\n" });
  shop.sh("rm -rf .git/lfs/objects");
  const { code, stderr } = await shop.cli();
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("git lfs fetch") });
});

test.concurrent.each([
  ["brings the rule with its file", "echo 'new filter=git-crypt' >> .gitattributes; echo plain > new", "blocked"],
  ["moves a plain file under the rule", "git mv README.md vault", "blocked"],
  ["moves an encrypted file", "git mv vault/a vault/b", "merged"],
])("in a locked clone, a story that %s", async (_, line, outcome) => {
  const files = { ".gitattributes": "vault/** filter=git-crypt\n", "vault/a": "cipher\n" };
  using shop = project({ files, agents: { implementer: () => [bash(line), say("Done.")] } });
  expect((await shop.run()).outcomes).toEqual({ "P-1": outcome });
});
