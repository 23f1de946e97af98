// A sloppy merger. P-1 lands first, and P-2 conflicts with it.
import { expect, test } from "bun:test";
import { bash, say } from "../support/agents.ts";
import { project } from "../support/project.ts";

const COMMIT = "git add -A; git commit -qm Work";
const does = (line) => [bash(line), say("Done.")];
const APPENDS = ["echo one >> a.txt", "echo two >> a.txt"];
const UNMERGEABLE = { ".gitattributes": "a.txt -merge\n" };

async function conflict([first, second], merger, files = {}) {
  const implementer = ({ story }) => does(story === "P-1" ? first : `${second}; touch two.txt`);
  const shop = project({
    stories: ["P-1", "P-2"],
    files: { "a.txt": "zero\n", ...files },
    agents: { implementer, merger: ({ nth }) => does([merger].flat()[nth - 1] ?? "true") },
  });
  await shop.run("--merge", "manual");
  await shop.run("merge", "P-1");
  return Object.assign(shop, { second: (await shop.run()).story("P-2") });
}

test.concurrent.each(
  [
    ["a file that git may not merge", APPENDS, UNMERGEABLE],
    ["a deleted file", ["rm a.txt", APPENDS[1]]],
    ["a file against a folder", ["touch b", "mkdir b; touch b/c"]],
  ].map(([name, edits, files]) => [name, edits, files ?? {}]),
)("an untouched conflict is not resolved: %s", async (_, edits, files) => {
  using shop = await conflict(edits, "true", files);
  expect(shop.second).toMatchObject({ outcome: "blocked", reason: expect.stringContaining("is not resolved") });
  expect(shop.landed()).toEqual(["P-1"]);
});

test.concurrent("a conflict without markers is resolved by an edit, staged or not", async () => {
  using shop = await conflict(APPENDS, "echo one >> a.txt", UNMERGEABLE);
  expect(shop.git("show", "main:a.txt")).toBe("zero\ntwo\none");
});

test.concurrent.each([
  ["a line of the base that is dropped", APPENDS, UNMERGEABLE, "\n-one\n"],
  ["a deleted file that comes back", ["rm a.txt", APPENDS[1]], {}, "new file mode"],
])("where the merger keeps one side, the reviewer is shown %s", async (_, edits, files, sign) => {
  using shop = await conflict(edits, COMMIT, files);
  const { message } = shop.calls("reviewer", "P-2")[1];
  expect(message).toMatch(/were in conflict.*\n.*\na\.txt\n/);
  expect(message).toContain(sign);
});

test.concurrent.each([
  ["indented", "perl -pi -e 's/^/  /' a.txt"],
  ["made into Markdown", "perl -pi -e 's/^</# </; s/^>{7}/> > > > > > >/; s/^=+//' a.txt"],
  ["the middle one alone", "perl -ni -e 'print unless /^[<>]/' a.txt"],
  ["that of diff3", "git checkout --conflict=diff3 a.txt; perl -ni -e 'print unless /^[<=>]/' a.txt"],
])("markers go back to the merger, and are in no commit that lands: %s", async (_, slip) => {
  using shop = await conflict(APPENDS, [`${slip}; ${COMMIT}`, `printf 'zero\\none\\ntwo\\n' > a.txt; ${COMMIT}`]);
  expect(shop.calls("merger")[1].message).toContain("conflict markers are left in a.txt");
  expect(shop.git("show", "main:a.txt")).toBe("zero\none\ntwo");
  expect(shop.git("log", "-p", "-m", "main")).not.toMatch(/<{7}|={7}|\|{7}/);
});

test.concurrent("a heading's underline from either side is no marker", async () => {
  const edits = ["printf 'Changes\\n=======\\n' >> a.txt", APPENDS[1]];
  using shop = await conflict(edits, `git show main:a.txt > a.txt; echo two >> a.txt; ${COMMIT}`);
  expect(shop.second.outcome).toBe("merged");
  expect(shop.calls("merger")).toHaveLength(1);
});

test.concurrent("a file that git has moved aside does not land under that name", async () => {
  using shop = await conflict(["touch b", "mkdir b; touch b/c"], COMMIT);
  expect(shop.second.outcome).toBe("blocked");
  expect(shop.files().filter((path) => path.includes("~"))).toEqual([]);
});

test.concurrent("a merger that throws the story away is named, and so is the place of the work", async () => {
  using shop = await conflict(APPENDS, "git reset -q --hard main");
  const [, kept] = shop.second.reason.match(/^the merger .* kept as (\S+)/);
  expect(shop.files(kept)).toContain("two.txt");
});

test.concurrent.each([
  ["a marker below a heading's like line goes back", "perl -ni -e 'print unless /^[<>]/' a.txt", "blocked"],
  ["a version is a heading", "git show main:a.txt > a.txt; printf 'v1.11.0\\n=======\\n' >> a.txt", "merged"],
  ["a merger may underline a heading", "git show main:a.txt > a.txt; printf 'Install\\n=======\\n' >> a.txt", "merged"],
])("%s", async (_, line, outcome) => {
  using shop = await conflict(APPENDS, `${line}; ${COMMIT}`, { "a.txt": "History\n=======\n" });
  expect(shop.second.outcome).toBe(outcome);
});

test.concurrent.each([
  ["long ones", { ".gitattributes": "a.txt conflict-marker-size=32\n" }],
  ["in a huge file", { "a.txt": `${"x".repeat(999)}\n`.repeat(11_000) }],
])("markers that a merger leaves do not land: %s", async (_, files) => {
  using shop = await conflict(APPENDS, "true", files);
  expect(shop.second.reason).toContain("conflict markers are left in a.txt");
});

const SAMPLE = `${"<".repeat(7)} HEAD\nmine\n${"=".repeat(7)}\ntheirs\n${">".repeat(7)} other\n\n\n\nzero\n`;

test.concurrent.each([
  ["is resolved", "git show main:a.txt > a.txt; echo two >> a.txt", "merged"],
  ["is left", "true", "blocked"],
  ["leaves a line like the sample's", "git show main:a.txt > a.txt; head -1 a.txt | tee -a a.txt", "blocked"],
])("a conflict %s in a file that shows sample markers", async (_, line, outcome) => {
  using shop = await conflict(APPENDS, `${line}; ${COMMIT}`, { "a.txt": SAMPLE });
  expect(shop.second.outcome).toBe(outcome);
});

test.concurrent("a merger may retitle a heading whose underline does not fit", async () => {
  const line = `printf 'A better title\\n=======\\n\\none\\ntwo\\n' > a.txt; ${COMMIT}`;
  using shop = await conflict(APPENDS, line, { "a.txt": "Title\n=======\n\n" });
  expect(shop.second.outcome).toBe("merged");
});
