import { addedLines, type Commit, type FileVersion, sizesOf } from "../../../git/commits.ts";
import { tryGit } from "../../../git/git.ts";
import type { Repository } from "../../../git/repository.ts";
import { isWordLike, knownSecrets, namedSecrets } from "../../../process/secrets.ts";
import { digest } from "../../../text.ts";
import { conflictFinder } from "./markers.ts";
import { LARGEST_FILE_MB, type Problem } from "./problems.ts";
import { scanForSecrets } from "./secret-scan.ts";

/** A problem of one commit. Without `file`, it is in the message or the commit as a whole. */
export interface Finding extends Omit<Problem, "atTip"> {
  file?: FileVersion;
}

type Source = Pick<Finding, "commit" | "where" | "file">;
type Text = { source: Source; text: string };

const DEPENDENCY_FOLDER =
  /^(.*?\/)??(node_modules|bower_components|\.pnpm-store|\.venv|\.tox|site-packages|Pods|vendor\/(bundle|composer))(?=\/)/;
const FIXTURES = /(^|\/)(_*fixtures?_*|testdata)\//i;
const LARGEST_FIXTURE_FILES = 20;

export function releasable(kind: Problem["kind"], source: Source, identity = source.where): Finding {
  return { kind, ...source, fingerprint: digest([kind, identity]) };
}

/** What is wrong with the files and messages that the commits add. What the base already has is not held against them. */
export async function findInContents(
  repo: Repository,
  base: string,
  commits: Commit[],
  released: string[],
): Promise<Finding[]> {
  const inBase = new Set(commits.flatMap(({ files }) => files.flatMap(({ originals }) => originals)));
  const findings = commits.flatMap(bareRepositoriesIn);
  const texts: Text[] = [];
  const toRead: [Commit, FileVersion][] = [];
  const vendored = new Map<string, boolean>();

  for (const one of commits) {
    const { id: commit, message, files } = one;
    texts.push({ source: { commit, where: "a commit message" }, text: message });
    for (const file of files.filter(({ kind }) => kind !== "deleted")) {
      const source = { commit, where: file.path, file };
      const folder = file.path.match(DEPENDENCY_FOLDER)?.[0];
      if (folder !== undefined) {
        if (!vendored.has(folder)) {
          const isOwn = isFixture(folder, commits) || isSourceNamedPods(folder, commits);
          vendored.set(folder, isOwn || (await repo.find(`${base}:${folder}`)) !== undefined);
        }
        const finding = releasable("dependency-folder", { ...source, where: folder });
        if (!vendored.get(folder) && !released.includes(finding.fingerprint ?? "")) {
          findings.push(finding);
          continue;
        }
      }
      if (file.originals.length === 0) texts.push({ source, text: file.path });
      if (inBase.has(file.id)) continue;
      if (file.kind === "file") toRead.push([one, file]);
      else if (!(await isSubmodule(repo, commit, file.path))) findings.push({ kind: "nested-repository", ...source });
    }
  }

  const sizes = await sizesOf(
    repo,
    toRead.flatMap(([, file]) => [file.id, ...file.originals]),
  );
  const isHuge = (id: string): boolean => (sizes.get(id) ?? 0) > LARGEST_FILE_MB * 1024 ** 2;
  const holdsConflict = conflictFinder(repo);
  for (const [commit, file] of toRead) {
    const source = { commit: commit.id, where: file.path, file };
    if (isHuge(file.id)) {
      if (!file.originals.some(isHuge)) findings.push(releasable("huge-file", source));
      const markers = commit.parents.length > 1 && (await occurrences(repo, ["<<<<<<< "], commit.id, file.path));
      if (markers) findings.push(releasable("conflict-markers", source));
      texts.push({ source, text: await occurrences(repo, knownSecrets(), commit.id, file.path) });
      continue;
    }
    const added = await addedLines(repo, { ...file, originals: file.originals.filter((id) => !isHuge(id)) });
    if (await holdsConflict(commit, file, added)) findings.push(releasable("conflict-markers", source));
    texts.push({ source, text: added.join("\n") });
  }
  return [...findings, ...(await findSecrets(repo, base, texts)), ...secretsInNames(repo, commits)];
}

/** A few hand-made packages that a test resolves. */
function isFixture(folder: string, commits: Commit[]): boolean {
  const paths = commits.flatMap(({ files }) => files.map(({ path }) => path).filter((path) => path.startsWith(folder)));
  return FIXTURES.test(folder) && new Set(paths).size <= LARGEST_FIXTURE_FILES;
}

/** CocoaPods writes a manifest into its folder. Any other of that name is source, as for Kubernetes. */
function isSourceNamedPods(folder: string, commits: Commit[]): boolean {
  if (!/(^|\/)Pods$/.test(folder)) return false;
  return !commits.some(({ files }) => files.some(({ path }) => path === `${folder}/Manifest.lock`));
}

/** `git init --bare` makes no `.git`, so git takes all its files for plain ones. */
function bareRepositoriesIn({ id, files }: Commit): Finding[] {
  const added = new Map(files.filter(({ originals }) => originals.length === 0).map((file) => [file.path, file]));
  return [...added].flatMap(([path, file]) => {
    const folder = path.match(/^(.+\/)HEAD$/)?.[1];
    const isBare = folder && file.kind === "file" && added.has(`${folder}config`) && !FIXTURES.test(folder);
    return isBare ? releasable("nested-repository", { commit: id, where: folder, file }) : [];
  });
}

async function findSecrets(repo: Repository, base: string, texts: Text[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [secret, name] of namedSecrets()) {
    const value = secret.replaceAll("\r\n", "\n");
    const holders = texts.filter(({ text }) => text.includes(value));
    if (holders.length === 0 || (await isPublic(repo, base, value))) continue;
    for (const holder of holders) {
      const source = { ...holder.source, where: `${holder.source.where} [${name}]` };
      findings.push(
        isWordLike(value) ? releasable("known-secret", source, value) : { kind: "known-secret", ...source },
      );
    }
  }
  const suspects = await scanForSecrets(texts.map(({ text }) => text));
  for (const [value, alike] of Map.groupBy(suspects, ({ value }) => value)) {
    if (await isPublic(repo, base, value)) continue;
    for (const { index, rule } of alike) {
      const source = texts[index]?.source;
      if (source)
        findings.push(releasable("suspected-secret", { ...source, where: `${source.where} [${rule}]` }, value));
    }
  }
  return findings;
}

/** A plain word for a password is often the team's own domain, and whatever the user commits as is no secret. */
function secretsInNames({ settings }: Repository, commits: Commit[]): Finding[] {
  const own = [settings.get("user.name"), settings.get("user.email"), process.env.GIT_AUTHOR_EMAIL].join();
  const secrets = [...namedSecrets()].filter(([value]) => !isWordLike(value) && !own.includes(value));
  return commits.flatMap(({ id, people }) =>
    secrets
      .filter(([value]) => people.some((person) => person.includes(value)))
      .map(([, name]): Finding => ({ kind: "known-secret", commit: id, where: `a commit's author [${name}]` })),
  );
}

/** A value that the base's files already hold, such as the password in a committed `.env.example`. */
async function isPublic(repo: Repository, base: string, value: string): Promise<boolean> {
  const lines = value.split("\n").filter(Boolean);
  const found = await occurrences(repo, lines, base, ".");
  return lines.every((line) => found.includes(line));
}

/** Every match of the values under a path of a commit. They go in on standard input, where `ps` does not show them. */
async function occurrences(repo: Repository, values: string[], commit: string, path: string): Promise<string> {
  if (values.length === 0) return "";
  const args = ["grep", "--fixed-strings", "--text", "--only-matching", "-h", "-f", "-", commit, "--", path];
  return (await tryGit(repo.root, args, { input: values.join("\n") })).stdout;
}

async function isSubmodule(repo: Repository, commit: string, path: string): Promise<boolean> {
  const args = ["config", "--null", `--blob=${commit}:.gitmodules`, "--get-regexp", "^submodule\\..*\\.path$"];
  return (await tryGit(repo.root, args)).stdout.includes(`\n${path}\0`);
}
