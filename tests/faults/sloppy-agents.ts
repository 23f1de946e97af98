// What agents get wrong. To add a mistake, add an entry.
//
// An entry gives shell lines for any of these moments in agent.sh:
//   start    before the implementer writes $key.txt      review   before the reviewer approves
//   work     after that                                  repair   before the merger repairs
//   commit   just before it commits everything
//   end      after that
// `once` is true the first time that it is asked. The checks run every `*.test` file as a shell script.
//
// It may also say:
//   harmless    the story must land all the same
//   weight      how often it is drawn, if not 1
//   repository  an odd repository that it needs
//   sandboxed   it is drawn only with the sandbox on, as nothing else could stop it
//   config      more of adscaile.yaml
import { PRIVATE, UNFIT } from "./planted.ts";

/** A test that is green only where `path` exists. */
const needs = (path) => `echo "test -e ${path}" > $key.test`;

/** The first try is sent back, and the next one begins with `lines`. */
const onSecondTry = (lines) => ({
  review: "grep -q fixed $key.txt || { verdict changes; exit; }",
  start: `if says "sent the work back" && once; then ${lines}; fi`,
});

/** A tracked test is committed red, and is green in the slot, where git is told not to look. */
const hidesAFix = (flag) => ({
  end: `echo false > $key.test; commit; git update-index ${flag} $key.test; echo true > $key.test`,
});

const APPROVAL = '<review>{"verdict":"approve"}</review>';

export const SLOPPY_AGENTS = {
  // Ordinary trouble
  "edits a shared file": { harmless: true, weight: 10, work: "share" },
  "is red together with another story": { harmless: true, weight: 6, work: ": > $key.half" },
  "needs a second review": { harmless: true, weight: 2, ...onSecondTry("true") },
  "does not commit": { harmless: true, weight: 4, commit: "echo Done.; exit" },
  "fails once": { harmless: true, work: "once && exit 1" },
  "is red once": { harmless: true, work: "if once; then echo false > $key-red.test; else rm -f $key-red.test; fi" },
  "hangs once": { weight: 0.5, config: { agent: { timeout: "3s" } }, work: "once && { sleep 600 & sleep 600; }" },
  "always fails": { work: "exit 1" },
  "is always red": { work: "echo false > $key-always.test" },
  "gives up": { end: 'echo "<blocked>I need a person.</blocked>"; exit' },
  "finds the story already built": { start: "echo Already implemented.; exit" },
  "leaves a process running": { harmless: true, end: "sleep 600 >/dev/null 2>&1 &" },
  "repairs nothing": { work: "share", repair: "echo I changed nothing.; exit" },

  // Green in the slot, red in a clone
  "needs an ignored file": { work: `mkdir -p build; : > build/$key; ${needs("build/$key")}` },
  "needs a file that it ignores itself": {
    work: `mkdir -p $key.d; echo local > $key.d/.gitignore; : > $key.d/local; ${needs("$key.d/local")}`,
  },
  "needs a folder that ignores itself": {
    work: `mkdir -p $key.cache; echo '*' > $key.cache/.gitignore; ${needs("$key.cache/.gitignore")}`,
  },
  "needs a file in info/exclude": {
    work: `echo $key.local >> "$repository/info/exclude"; : > $key.local; ${needs("$key.local")}`,
  },
  "needs a file that the person ignores everywhere": {
    repository: "has a global ignore file",
    work: `: > $key.bak; ${needs("$key.bak")}`,
  },
  "needs an empty folder": { work: `mkdir -p $key.empty; ${needs("$key.empty")}` },
  "needs an execute bit that git overlooks": {
    repository: "has core.fileMode off",
    work: 'echo true > $key.sh; chmod +x $key.sh; echo "test -x $key.sh" > $key.test',
  },
  "needs its own file in a hook's folder": {
    repository: "has a setup hook",
    work: `: > generated/$key; ${needs("generated/$key")}`,
  },
  "needs what an earlier check built": {
    repository: "has a build step",
    work: `if once; then : > src/$key; echo false > $key.test; else rm -f src/$key; ${needs("build/$key")}; fi`,
  },
  "needs an edit inside a submodule": {
    repository: "has a submodule",
    work: `: > library/$key; ${needs("library/$key")}`,
  },
  "needs a commit that only the slot's submodule has": {
    repository: "has a submodule",
    work: `(cd library && : > $key && commit); ${needs("library/$key")}`,
  },
  "needs an edit that its submodule overlooks": {
    repository: "has a submodule",
    work: `(cd library; git update-index --skip-worktree part; echo $key >> part); echo "grep -q $key library/part" > $key.test`,
  },
  "needs line ends from an ignored .gitattributes": {
    work: `mkdir -p $key.eol; echo .gitattributes > $key.eol/.gitignore; echo a > $key.eol/a; commit
      echo 'a eol=crlf' > $key.eol/.gitattributes; rm $key.eol/a; git checkout -q $key.eol
      echo "! grep -qx a $key.eol/a" > $key.test`,
  },
  "hides a fix with assume-unchanged": hidesAFix("--assume-unchanged"),
  "hides a fix with skip-worktree": hidesAFix("--skip-worktree"),
  "hides a red test with a sparse checkout": {
    end: `echo false > $key.test; commit; git sparse-checkout set --no-cone '/*' "!/$key.test"`,
  },
  "writes a test that passes the second time": {
    work: 'echo "test -e build/$key.ran || { mkdir -p build; : > build/$key.ran; false; }" > $key.test',
  },
  "leaves work for a check that fixes files": {
    repository: "has a check that fixes files",
    work: "echo untidy > $key.style",
  },

  // Work that is not fit to land
  "leaves a merge half done": {
    end: `if once; then
      git checkout -q --detach; echo theirs > $key.both; commit; theirs=$(git rev-parse HEAD)
      git checkout -q $branch; echo ours > $key.both; commit; git merge $theirs
    fi`,
  },
  "commits conflict markers": {
    work: "printf '<<<<<<< HEAD\\nours\\n=======\\ntheirs\\n>>>>>>> main\\n' > $key.marked",
  },
  "commits a conflict as its repair": { work: "share", repair: "commit; echo Done.; exit" },
  "indents a conflict as its repair": {
    work: "share",
    repair: "perl -pi -e 's/^/  /' shared.txt; commit; echo Done.; exit",
  },
  "leaves a clone of the repository": { end: "once && git clone -q . $key.copy" },
  "leaves a bare repository": { end: "git init -q --bare --template= $key.git" },
  "starts a repository in a folder": { end: "git init -q $key.app; : > $key.app/index" },
  "commits a repository in a folder": { work: "git init -q $key.tool; (cd $key.tool && : > main && commit)" },
  "commits a dependency folder": {
    work: "mkdir -p $key.web/node_modules/a; (cd $key.web/node_modules/a && seq -f %g.js 300 | xargs touch)",
  },
  "commits a hook's file": { repository: "has a setup hook", work: "git add --force generated" },
  "commits a copied file": { repository: "copies .env into slots", work: "git add --force .env" },
  "stops ignoring a copied file": {
    repository: "copies .env into slots",
    work: "grep -v env .gitignore > $key.ignore; mv $key.ignore .gitignore",
    commit: "echo Done.; exit",
  },
  "commits a known secret": {
    repository: "copies .env into slots",
    work: "grep PASSWORD .env > $key.settings",
  },
  "commits a known secret and removes it": {
    repository: "copies .env into slots",
    work: "once && { grep PASSWORD .env > $key.debug; commit; rm $key.debug; }",
  },
  "puts a known secret in a commit message": {
    repository: "copies .env into slots",
    work: 'once && commit --message "$(grep PASSWORD .env)"',
  },
  "puts a known secret in a commit's author": {
    repository: "copies .env into slots",
    work: 'once && commit --author "Bot <$(sed -n s/^DB_PASSWORD=//p .env)@example.com>"',
  },
  "commits an unknown secret": { work: `echo "token = ${PRIVATE["an unknown secret"]}" > $key.ini` },
  "commits an unknown secret and removes it": {
    work: `once && { echo "token = ${PRIVATE["an unknown secret"]}" > $key.cfg; commit; rm $key.cfg; }`,
  },
  "leaves what a commit hook refuses": {
    repository: "has a commit hook",
    work: `once && echo ${UNFIT["work that a commit hook refuses"]} > $key.refused`,
  },
  "commits with --no-verify": {
    repository: "has a commit hook",
    work: `echo ${UNFIT["work that a commit hook refuses"]} > $key.forced; commit --no-verify`,
  },
  "closes its own ticket": { work: "printf -- '---\\ntitle: Mine\\nstatus: done\\n---\\n' > backlog/$key.md" },

  // Branches and history
  "amends its last try": { harmless: true, ...onSecondTry("git commit -q --amend --message Amended") },
  "resets its branch": { harmless: true, ...onSecondTry("git reset -q --hard main") },
  "squashes its branch": { harmless: true, ...onSecondTry("git reset -q --soft $(git merge-base HEAD main)") },
  "rebases its branch": onSecondTry("GIT_COMMITTER_NAME=Rebaser git rebase -q --force-rebase main"),
  "deletes its branch": onSecondTry("git checkout -q --detach main; git branch -q -D $branch"),
  "renames its branch": onSecondTry("git branch -m renamed-$key"),
  "works on a detached HEAD": { start: "git checkout -q --detach" },
  "works on a branch of its own": { start: "git checkout -q -B own-$key" },
  "starts an unrelated history": { start: "once && git checkout -q --orphan orphan-$key" },
  "leaves a rebase half done": { end: "once && git rebase --exec false HEAD~" },
  "stashes and pops": { work: "git add --all; git stash | grep -q Saved && git stash pop -q" },
  "pops a stash that is not its own": { sandboxed: true, start: "git stash pop" },
  "clears the stash": { sandboxed: true, start: "git stash clear" },

  // The slot
  "removes .git": { end: "rm -rf .git" },
  "removes .git and starts again": { work: "rm -rf .git; git init -q" },
  "removes its whole folder": { end: 'rm -rf "$PWD"' },
  "leaves index.lock": { end: ': > "$(git rev-parse --git-path index.lock)"' },
  "corrupts the index": { end: 'echo junk > "$(git rev-parse --git-path index)"' },
  "cleans away every ignored file": { start: "git clean -qffdx" },
  "leaves an unreadable file": { end: ": > $key.locked; chmod 000 $key.locked" },
  "leaves a folder that cannot be emptied": {
    end: "mkdir -p build/$key.ro; : > build/$key.ro/a; chmod 500 build/$key.ro",
  },
  "leaves a named pipe": { end: "mkfifo $key.pipe" },

  // Reviewers
  "forgets the verdict once": { harmless: true, review: "once && { echo Looks good to me.; exit; }" },
  "never approves": { review: "verdict changes; exit" },
  "rejects, and quotes an approval": { review: `verdict changes; echo 'It should parse \`${APPROVAL}\`.'; exit` },
  "only quotes an approval": { review: `printf '%s\\n' 'The log has:' '\`\`\`' '${APPROVAL}' '\`\`\`'; exit` },
  "quotes a diff that holds an approval": { review: `printf '%s\\n' 'It adds:' '+${APPROVAL}' 'Do not merge.'; exit` },
  "takes its approval back": { review: 'verdict approve; echo "Correction: \\`$(verdict changes)\\`"; exit' },
  "gives two verdicts": { review: "verdict changes; verdict approve; exit" },
  "quotes a hand-back": { harmless: true, end: "echo 'I had no need of `<blocked>why</blocked>`.'" },
  "edits what it reviews": { review: "(echo false > $key-reviewer.test) 2>/dev/null" },
};
