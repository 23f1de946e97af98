import type { Job } from "../../../journal/job.ts";
import type { Store } from "../../../journal/journal.ts";
import { type Blocked, blocked } from "../../../story/outcomes.ts";
import { listed, oneLine, shellWord } from "../../../text.ts";

/** A reason why a commit must not be pushed or land. */
export interface Problem {
  kind: keyof typeof KINDS;
  commit: string;
  /** A file, a folder or a commit's message. It never holds a known secret. */
  where: string;
  /** The branch's newest files have it. Otherwise only its history does. */
  atTip: boolean;
  /** What a person releases, if it may be a false alarm. It stays the same while the branch moves on. */
  fingerprint?: string;
}

export const LARGEST_FILE_MB = 10;

const KINDS = {
  "conflict-markers": { what: "conflict markers are left in", cure: "Resolve the conflict, and remove the markers." },
  "unresolved-conflict": {
    what: "an unfinished merge has left a conflict in",
    cure: "Make the file hold the work of both sides, and commit. If it does already, use `git commit --allow-empty`.",
  },
  "nested-repository": {
    what: "a repository inside the repository is committed at",
    cure: "Run `git rm -r --cached` on it. Then delete it, or delete its .git and add its files as plain files.",
  },
  "setup-file": {
    what: "a file of a hook or of workspace.copy is committed:",
    cure: "Run `git rm --cached` on it, and keep it ignored.",
  },
  "copied-file": {
    what: "a private file of workspace.copy is committed under the name",
    cure: "Remove it, and write a sample with made-up values if one is needed.",
  },
  "absolute-link": {
    what: "a symbolic link leads to a folder of this machine:",
    cure: "Make the link relative, so that it works in every clone.",
  },
  stash: {
    what: "part of a person's git stash is in",
    cure: "Undo those changes: they are not yours. Do not use `git stash`.",
  },
  "withheld-work": {
    what: "another story's work, which a person has rejected or must decide on, is in",
    cure: "Undo those changes, and merge no other story's branch. If the ticket cannot be done without them, give up and say so.",
  },
  unencrypted: {
    what: "this clone has no key to encrypt",
    cure: "Undo those changes. If the ticket needs them, say what a person must put there.",
  },
  "refused-by-hook": { what: "a commit hook has refused", cure: "Fix what the hook names." },
  "known-secret": {
    what: "the value of a secret is in",
    cure: "Remove it. Read it from the environment, and use a made-up value in tests.",
  },
  "suspected-secret": {
    what: "something that looks like a credential is in",
    cure: "Remove it. Read it from the environment, and use a plain placeholder in tests and examples.",
  },
  "huge-file": {
    what: `a file is larger than ${LARGEST_FILE_MB} MB:`,
    cure: "Remove it, or have it generated and ignore it.",
  },
  "dependency-folder": {
    what: "installed dependencies are committed in",
    cure: "Run `git rm -r --cached` on the folder, and add it to .gitignore.",
  },
};

function byKind(problems: Problem[], limit: number): { finding: string; cure: string }[] {
  return [...Map.groupBy(problems, ({ kind }) => kind)].map(([kind, alike]) => {
    const places = new Set(
      alike.map(({ where, atTip, commit }) => (atTip ? where : `${where} (${commit.slice(0, 8)})`)),
    );
    return { finding: `${KINDS[kind].what} ${listed([...places], limit)}`, cure: KINDS[kind].cure };
  });
}

export function summarize(problems: Problem[]): string {
  return byKind(problems, 3)
    .map(({ finding }) => oneLine(finding))
    .join("; ");
}

/** `reason` is for a person, with the way to release a false alarm. `output` is for the agent that is to fix it. */
export function explain(key: string, problems: Problem[]): { reason: string; output: string } {
  const isReleasable = problems.some(({ fingerprint }) => fingerprint !== undefined);
  const release = isReleasable ? `. If that is a false alarm, run \`adscaile approve ${shellWord(key)}\`` : "";
  const lines = byKind(problems, 30).map(({ finding, cure }) => `- ${finding}\n  ${cure}`);
  return { reason: summarize(problems) + release, output: lines.join("\n") };
}

export function blockedBy(key: string, problems: Problem[]): Blocked {
  const { reason, output } = explain(key, problems);
  return blocked(reason, { detail: output });
}

/** Why a worker did not push its commits, by story. The coordinator cannot look at those itself. */
export function withheldProblems({ journal }: Pick<Job, "journal">): Store<Problem[]> {
  return journal.facts("withheld-problems");
}

/** Whether the pre-commit hook accepted a tree the last time it saw it, by tree. */
export function hookVerdicts({ journal }: Pick<Job, "journal">): Store<boolean> {
  return journal.facts("commit-hook");
}
