import { GitError, tryGit } from "../../git/git.ts";
import { commitMessage } from "../../story/assignment.ts";
import type { Blocked } from "../../story/outcomes.ts";
import { noteForkPoint, removedForkPoint } from "../verify/fork-point.ts";
import type { Work } from "../work.ts";
import { change } from "./change.ts";
import { goesOnWithoutSetup } from "./failed-setup.ts";
import { problemsIn } from "./make-fit.ts";

const RESOLVE = "Merging the base into this branch gave conflicts. Resolve them, and commit the merge.";
const COMMITTED_AS_IT_STOOD =
  "An unfinished merge was committed as it stood. To keep a file in conflict as it is, make an empty commit.";

/** Merges the base into the branch. A conflict goes to the merger. */
export async function mergeBaseIntoBranch(work: Work, baseTip?: string): Promise<{ kind: "caught-up" } | Blocked> {
  const { base, conflicts } = await work.step("trial", async () => {
    const [base, head] = [baseTip ?? (await work.base.tip()), await work.head()];
    // A merge would hide which commits are the story's own, and `moveOntoBase` must know.
    if (head !== base && (await removedForkPoint(work, work.story, head))) return { conflicts: [] };
    noteForkPoint(work, work.story.key, base);
    const left = head === base ? [] : await leftInConflict(work, base, head);
    if (left.length === 0 && (await work.repo.contains(head, base))) return { conflicts: [] };
    const trial = await work.repo.trialMerge(head, base);
    return { base, conflicts: [...new Set([...left, ...(trial.kind === "conflict" ? trial.files : [])])] };
  });
  if (base === undefined) return { kind: "caught-up" };

  await work.step("merge", () => beginMerge(work, base));
  if (conflicts.length > 0) {
    const resolved = await change(work.scope("conflict"), {
      role: "merger",
      prompt: "merge",
      task: work.slot.tree.isMerging ? RESOLVE : `${RESOLVE} ${COMMITTED_AS_IT_STOOD}`,
      sections: [{ title: "Files in conflict", text: conflicts.join("\n") }],
      check: false,
    });
    if (resolved.kind === "blocked") return resolved;
  }
  // The merge may have brought dependencies and migrations.
  await work.step("set-up", async () => {
    const entry = await work.slot.setUpAgain();
    if (entry.kind === "ready" || (await goesOnWithoutSetup(work, work.slot, entry))) return;
    throw new Error(`the setup hook ${entry.result.ending} once the base was merged in`);
  });
  return { kind: "caught-up" };
}

/** A merge that was cut off, or given up, was committed as it stood, and git no longer knows of its conflicts. */
async function leftInConflict(work: Work, base: string, head: string): Promise<string[]> {
  const merges = await work.repo.git(["log", "--merges", "--first-parent", "--format=%P", `${base}..${head}`]);
  const files: string[] = [];
  for (const [ours, theirs] of merges.split("\n").map((parents) => parents.split(" "))) {
    const trial = ours && theirs ? await work.repo.trialMerge(ours, theirs) : undefined;
    if (trial?.kind === "conflict") files.push(...trial.files);
  }
  if (files.length === 0) return [];
  return (await problemsIn(work, head)).flatMap(({ kind, where, atTip }) =>
    atTip && (kind === "unresolved-conflict" || (kind === "conflict-markers" && files.includes(where))) ? where : [],
  );
}

async function beginMerge(work: Work, base: string): Promise<void> {
  const { tree, dir } = work.slot;
  const message = commitMessage(work, work.story.key, `merge ${work.base.name}`);
  const options = ["--quiet", "--ff", "--commit", "--no-squash", "--no-gpg-sign", "--no-verify-signatures"];
  const args = ["merge", ...options, "--strategy=ort", "--no-rerere-autoupdate", "-m", message, base];
  const { ok, stdout, stderr } = await tryGit(dir, args);
  if (!ok && !tree.isMerging) throw new GitError(args, stderr || stdout);
}
