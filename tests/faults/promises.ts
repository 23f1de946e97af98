import { logged } from "./night.ts";

/** What is wrong after a night, judged by git, the tickets and the agent's own notes. Empty if nothing is. */
export function brokenPromises(shop, keys, result) {
  if (![0, 1, 3].includes(result.code) || result.json.status === "failed") return [`it failed: ${result.output}`];
  return [...redTips(shop), ...unreviewed(shop), ...lost(shop), ...unexplained(shop, keys, result)];
}

const lines = (shop, ...args) =>
  shop
    .git(...args)
    .split("\n")
    .filter(Boolean);

function* redTips(shop) {
  for (const tip of new Set(lines(shop, "reflog", "--format=%H", "main"))) {
    const count = (files, ending) => files.filter((path) => path.endsWith(ending)).length;
    const files = shop.files(tip);
    if (count(files, ".red") > 0 || count(files, ".half") > 1) yield `the base was red at ${tip}`;
  }
  if (shop.has("shared.txt") && shop.read("shared.txt").includes("<<<<<<<")) yield "conflict markers landed";
}

function* unreviewed(shop) {
  const approved = new Set(logged(shop, "approved"));
  for (const line of lines(shop, "log", "--first-parent", "--min-parents=1", "--format=%H %T %P", "main")) {
    const [commit, tree, base, branch] = line.split(" ");
    const isSound = branch
      ? approved.has(branch) && shop.git("merge-tree", "--write-tree", base, branch) === tree
      : lines(shop, "diff", "--name-only", base, commit).every((path) => path.startsWith("backlog/"));
    if (!isSound) yield `${commit} landed without a review`;
  }
}

function* lost(shop) {
  const kept = new Set(lines(shop, "rev-list", "--branches", "--glob=refs/adscaile"));
  for (const commit of logged(shop, "commits")) if (!kept.has(commit)) yield `${commit} is lost`;
  const dirt = shop.git("status", "--porcelain");
  if (dirt) yield `the checkout is left with ${dirt}`;
}

function* unexplained(shop, keys, result) {
  const landed = shop.landed();
  for (const key of keys) {
    const [status, story] = [shop.status(key), result.story(key)];
    const merges = landed.filter((other) => other === key).length;
    if (merges !== (status === "done" ? 1 : 0)) yield `${key} is ${status}, and landed ${merges} times`;
    if (status === "blocked" && !shop.note(key).includes("Blocked: ")) yield `${key} is blocked without a note`;
    // A new run says nothing of a story that the killed one had closed.
    const closed = { done: "merged", blocked: "blocked" }[status];
    if (closed ? story && story.outcome !== closed : !story?.reason) yield `${key} is ${status}: ${story?.reason}`;
    if (status === "in-progress" && result.code !== 3) yield `${key} is left in progress: ${story?.reason}`;
  }
}
