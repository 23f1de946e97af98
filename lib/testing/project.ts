import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { type ScriptedAgents, type Scripts, scriptAgents } from "./agents.ts";
import { CLI, type Environment, type Launch, launch, type Result, type Started } from "./launch.ts";

/** By path. One that starts with `#!` is executable. */
type Files = Record<string, string | Uint8Array>;

/** Whatever is not `body` goes into the front matter. */
type StoryFields = { body?: string; [field: string]: unknown };

export interface ProjectOptions {
  /** A list of keys, or the fields of each story by key. The default is one story, `P-1`. */
  stories?: string[] | Record<string, StoryFields>;
  /** adscaile.yaml as an object, over one check that always passes and no sandbox; `null` for no file. */
  config?: Record<string, unknown> | null;
  /** More files for the first commit. */
  files?: Files;
  agents?: Scripts;
  /** More variables for every command; `undefined` takes one away. */
  env?: Environment;
}

export interface Project extends Disposable {
  dir: string;
  /** The scripts in force. A test may change them between runs. */
  agents: Scripts;
  /** The agent calls so far, of one role and one story if given. */
  calls: ScriptedAgents["calls"];
  /** `adscaile ARGS --json`, to its end. */
  run(...args: string[]): Promise<Result>;
  /** `adscaile ARGS`, to its end. */
  cli(...args: string[]): Promise<Result>;
  /** `adscaile ARGS`, still running. */
  start(...args: string[]): Started;
  /** Gives standard output, and throws if git fails. */
  git(...args: string[]): string;
  read(path: string): string;
  write(files: Files): void;
  /** The paths in a revision: `main`, unless another is given. */
  files(revision?: string): string[];
}

/** What adScaile's own tests build on. It is no part of the public surface. */
export interface Workbench extends Project {
  /** A folder for what is not in the repository. It is removed with the project. */
  outside: string;
  env: Environment;
  /** Every request that the model has had, with the tokens that it counted. */
  requests: ScriptedAgents["requests"];
  /** Any script, still running. */
  launch(script: string, args: string[], options?: Launch): Started;
  sh(line: string): string;
  commit(files?: Files, message?: string): void;
  has(path: string): boolean;
}

export function storyFile(key: string, { body = `Add the file ${key}.txt.`, ...fields }: StoryFields = {}): string {
  return `---\n${stringify({ title: `Story ${key}`, status: "todo", ...fields })}---\n${body}\n`;
}

function firstFiles({ stories = ["P-1"], config = {}, files }: ProjectOptions): Files {
  const backlog = Array.isArray(stories) ? Object.fromEntries(stories.map((key) => [key, {}])) : stories;
  return {
    "README.md": "# Shop\n",
    ...(config && { "adscaile.yaml": stringify({ checks: ["true"], sandbox: "off", ...config }) }),
    ...Object.fromEntries(Object.keys(backlog).map((key) => [`backlog/${key}.md`, storyFile(key, backlog[key])])),
    ...files,
  };
}

export function workbench(options: ProjectOptions = {}): Workbench {
  const { agents = {} } = options;
  const outside = realpathSync(mkdtempSync(join(tmpdir(), "adscaile-test-")));
  const [dir, home] = [join(outside, "shop"), join(outside, "home")];
  const model = scriptAgents(agents);
  const children: Bun.Subprocess[] = [];
  // Nothing else is inherited, so a real key or login is never used.
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    XDG_STATE_HOME: join(outside, "state"),
    GIT_CONFIG_NOSYSTEM: "1",
    ANTHROPIC_API_KEY: "made-up-key-for-tests",
    ANTHROPIC_BASE_URL: model.url,
    ...options.env,
  };

  function exec(argv: string[]): string {
    const { success, stdout, stderr } = Bun.spawnSync(argv, { cwd: dir, env });
    if (!success) throw new Error(`${argv.join(" ")} failed: ${stdout}${stderr}`);
    return stdout.toString().trimEnd();
  }
  const git = (...args: string[]): string => exec(["git", ...args]);

  function write(files: Files): void {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), text, { mode: String(text).startsWith("#!") ? 0o755 : 0o644 });
    }
  }

  function commit(files: Files = {}, message = "A person's commit"): void {
    write(files);
    git("add", "--all");
    git("commit", "--quiet", "--no-verify", "--message", message);
  }

  function start(script: string, args: string[], own: Launch = {}): Started {
    const started = launch(script, args, { ...own, cwd: own.cwd ?? dir, env: { ...env, ...own.env } });
    children.push(started.child);
    return started;
  }

  mkdirSync(dir);
  mkdirSync(home);
  git("init", "--quiet", "--initial-branch=main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  commit(firstFiles(options), "Start");

  return {
    dir,
    outside,
    env,
    agents,
    calls: model.calls,
    requests: model.requests,
    run: (...args) => start(CLI, [...args, "--json"]).ended,
    cli: (...args) => start(CLI, args).ended,
    start: (...args) => start(CLI, args),
    launch: start,
    git,
    sh: (line) => exec(["sh", "-ec", line]),
    read: (path) => readFileSync(join(dir, path), "utf8"),
    write,
    commit,
    has: (path) => existsSync(join(dir, path)),
    files: (revision = "main") => git("ls-tree", "-r", "--name-only", revision).split("\n").filter(Boolean),

    [Symbol.dispose]() {
      for (const child of children) child.kill("SIGKILL");
      model.stop();
      rmSync(outside, { recursive: true, force: true, maxRetries: 5 });
      if (model.errors.length > 0) throw model.errors[0];
    },
  };
}

/** A throwaway repository on `main`, with a home folder and a scripted model of its own. Declare it with `using`. */
export const project: (options?: ProjectOptions) => Project = workbench;
