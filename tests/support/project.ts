import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { scriptAgents } from "./agents.ts";
import { CLI, launch, workflowFile } from "./cli.ts";

/** A story file. Whatever is not `body` goes into the front matter. */
export function storyFile(key, { body = `Add the file ${key}.txt.`, ...fields } = {}) {
  return `---\n${stringify({ title: `Story ${key}`, status: "todo", ...fields })}---\n${body}\n`;
}

/**
 * A user's repository on `main`, with a home folder and a scripted model of its own. Declare it with `using`.
 *
 * - `stories`: a list of keys, or the fields of each story by key.
 * - `config`: adscaile.yaml as an object, over one check that always passes; `null` for no file.
 * - `files`: more files for the first commit. One that starts with `#!` is executable.
 * - `agents`: see `scriptAgents`.
 * - `env`: more variables for every command; `undefined` takes one away.
 */
export function project({ stories = ["P-1"], config = {}, files = {}, agents = {}, env: extraEnv = {} } = {}) {
  const outside = realpathSync(mkdtempSync(join(tmpdir(), "adscaile-test-")));
  const [dir, home] = [join(outside, "shop"), join(outside, "home")];
  const model = scriptAgents(agents);
  const children = [];
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    XDG_STATE_HOME: join(outside, "state"),
    GIT_CONFIG_NOSYSTEM: "1",
    ANTHROPIC_API_KEY: "made-up-key-for-tests",
    ANTHROPIC_BASE_URL: model.url,
    ...extraEnv,
  };

  function exec(argv) {
    const { success, stdout, stderr } = Bun.spawnSync(argv, { cwd: dir, env });
    if (!success) throw new Error(`${argv.join(" ")} failed: ${stdout}${stderr}`);
    return stdout.toString().trimEnd();
  }
  const git = (...args) => exec(["git", ...args]);
  const lines = (...args) =>
    git(...args)
      .split("\n")
      .filter(Boolean);
  const read = (path) => readFileSync(join(dir, path), "utf8");

  function write(contents) {
    for (const [path, text] of Object.entries(contents)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), text, { mode: String(text).startsWith("#!") ? 0o755 : 0o644 });
    }
  }

  function commit(contents = {}, message = "A person's commit") {
    write(contents);
    git("add", "--all");
    git("commit", "--quiet", "--no-verify", "--message", message);
  }

  function start(script, args, options = {}) {
    const started = launch(script, args, { cwd: options.cwd ?? dir, env: { ...env, ...options.env } });
    children.push(started.child);
    return started;
  }

  // Tests leave their markers in the home folder.
  const sandbox = process.env.TEST_SANDBOX ? { mode: process.env.TEST_SANDBOX, paths: ["~"] } : "off";
  const backlog = Array.isArray(stories) ? stories.map((key) => [key, {}]) : Object.entries(stories);
  mkdirSync(dir);
  mkdirSync(home);
  git("init", "--quiet", "--initial-branch=main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  commit(
    {
      "README.md": "# Shop\n",
      ...(config && {
        "adscaile.yaml": stringify({ checks: ["true"], sandbox, ...config }),
      }),
      ...Object.fromEntries(backlog.map(([key, fields]) => [`backlog/${key}.md`, storyFile(key, fields)])),
      ...files,
    },
    "Start",
  );

  return {
    dir,
    /** A folder for what is not in the repository. It is removed with the project. */
    outside,
    env,
    /** The scripts in force. A test may change them between runs. */
    agents,
    /** The agent calls so far, of one role and one story if given. */
    calls: model.calls,
    /** Every request that the model has had, with the tokens that it counted. */
    requests: model.requests,

    /** `adscaile ARGS --json`, to its end. */
    run: (...args) => start(CLI, [...args, "--json"]).ended,
    /** `adscaile ARGS`, to its end. */
    cli: (...args) => start(CLI, args).ended,
    /** `adscaile ARGS`, still running: `{ child, ended }`. */
    start: (...args) => start(CLI, args),
    /** `bun scripts/workflows/NAME.ts --repo DIR ARGS` from another folder, to its end. */
    workflow: (name, ...args) => start(workflowFile(name), ["--repo", dir, ...args], { cwd: outside }).ended,
    /** Any script, still running, with `{ cwd, env }` if wanted. */
    launch: start,

    git,
    sh: (line) => exec(["sh", "-ec", line]),
    read,
    write,
    commit,
    has: (path) => existsSync(join(dir, path)),
    status: (key) => read(`backlog/${key}.md`).match(/^status: *([\w-]+)/m)?.[1],
    note: (key) => read(`.adscaile/notes/${key}.md`),
    tip: (revision = "main") => git("rev-parse", revision),
    files: (revision = "main") => lines("ls-tree", "-r", "--name-only", revision),
    branches: () => lines("for-each-ref", "--format=%(refname:short)", "refs/heads"),
    /** The keys of the stories that have landed, oldest first. */
    landed: (base = "main") =>
      lines("log", "--first-parent", "--reverse", "--format=%(trailers:key=Adscaile-Story,valueonly)", base),

    [Symbol.dispose]() {
      for (const child of children) child.kill("SIGKILL");
      model.stop();
      rmSync(outside, { recursive: true, force: true, maxRetries: 5 });
      if (model.errors.length > 0) throw model.errors[0];
    },
  };
}

/** A story's branch under the default pattern. */
export const branchOf = (key) => `adscaile/${key}/work`;
