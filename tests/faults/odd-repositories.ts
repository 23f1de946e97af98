// Repositories as teams have them. To add one, add an entry. A night combines a few, and none may stop a story.
//
// An entry may give:
//   files    more files for the first commit        config   more of adscaile.yaml; lists are joined
//   ignored  more lines of .gitignore               prepare  shell lines, run in the checkout after that commit
import { PRIVATE, UNFIT } from "./planted.ts";

const MADE = UNFIT["a file that a hook made"];
/** Prints a planted text from a line that does not hold it. */
const print = (text) => `printf %s%s ${text.slice(0, 4)} ${text.slice(4)}`;
const REFUSE = `! git diff --cached --no-color --no-ext-diff --no-textconv | grep -q "^+$(${print(UNFIT["work that a commit hook refuses"])})"`;
const hook = (path, line) =>
  `mkdir -p $(dirname ${path}); printf '#!/bin/sh\\n%s\\n' '${line}' > ${path}; chmod +x ${path}`;

export const ODD_REPOSITORIES = {
  "has a setup hook": {
    config: {
      hooks: { setup: `mkdir -p generated; ${print(MADE)} > generated/stamp` },
      checks: ["test -e generated/stamp"],
    },
  },
  "has a provision hook": {
    ignored: ["tools/"],
    config: { hooks: { provision: `mkdir -p tools; ${print(MADE)} > tools/tool` }, checks: ["test -e tools/tool"] },
  },
  "copies .env into slots": {
    ignored: [".env"],
    config: { workspace: { copy: [".env"] }, checks: ["test -e .env"] },
    prepare: `printf '# ${PRIVATE["a file of workspace.copy"]}\\nDB_PASSWORD=${PRIVATE["a known secret"]}\\n' > .env`,
  },
  "has a build step": { files: { "src/main": "" }, config: { checks: ["mkdir -p build; cp src/* build"] } },
  "has a check that fixes files": {
    config: {
      checks: ['for file in $(grep -ls untidy *.style); do echo tidy > $file; fixed=1; done; [ -z "$fixed" ]'],
    },
  },
  "has a check that leaves a file behind": { config: { checks: ["echo log > check.log"] } },
  "has a commit hook": { prepare: hook(".git/hooks/pre-commit", REFUSE) },
  "has a commit hook that stashes, as lint-staged does": {
    prepare: hook(
      ".git/hooks/prepare-commit-msg",
      'backup=$(git stash create); [ -z "$backup" ] || git stash store -q -m backup $backup',
    ),
  },
  "has a hook that edits commit messages": { prepare: hook(".git/hooks/commit-msg", 'echo "Change-Id: I1" >> "$1"') },
  "has a submodule": {
    config: { checks: ["test -e library/part"] },
    prepare: `git init -q ../library; (cd ../library; : > part; git add part; git commit -qm Part)
      git -c protocol.file.allow=always submodule -q add "$PWD/../library" library; git commit -qm Library`,
  },
  "has a sparse checkout": {
    files: { "far/away": "", "far.test": "test -e far/away\n" },
    prepare: "git sparse-checkout set --skip-checks backlog library src",
  },
  "has packed refs": { prepare: "git gc --quiet" },
  "has core.fileMode off": { prepare: "git config core.fileMode false" },
  "has a global ignore file": { prepare: "echo '*.bak' > ~/ignore; git config --global core.excludesFile ~/ignore" },
  "hides untracked files from git status": { prepare: "git config status.showUntrackedFiles no" },
  "has opinions on merging": {
    prepare: `git config merge.ff only; git config merge.conflictStyle diff3; git config merge.autoStash true
      git config rerere.enabled true`,
  },
  "has opinions on diffs": { prepare: "git config diff.noprefix true; git config color.diff always" },
  "has CRLF files": { files: { ".gitattributes": "*.bat text eol=crlf\n", "run.bat": "echo\r\n" } },
  "has odd file names": { files: { "a b/-ü 'c'.txt": "", "[x]*.md": "" } },
  "has files that are named like refs": { files: { HEAD: "", AUTO_MERGE: "" } },
  "has a link that leads nowhere": { prepare: "ln -s nowhere link; git add link; git commit -qm Link" },
  "tracks a file that it ignores": {
    prepare: "echo '*.lock' >> .gitignore; : > a.lock; git add --force .gitignore a.lock; git commit -qm Lock",
    config: { checks: ["test -e a.lock"] },
  },
  "has a heading that looks like a conflict": { files: { "NOTES.rst": "Heading\n=======\n" } },
  "has another worktree": { prepare: "git worktree add -q --detach ../other" },
  "has a worktree that is gone": { prepare: "git worktree add -q --detach ../gone; rm -rf ../gone" },
};
