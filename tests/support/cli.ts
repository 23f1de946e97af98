import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dir, "../..");
export const CLI = join(ROOT, "lib/cli/main.ts");

/** The file of a built-in workflow. */
export const workflowFile = (name) => join(ROOT, "scripts/workflows", `${name}.ts`);

/** Starts a script of ours in a process of its own. `ended` gives what it printed and how it ended. */
export function launch(script, args, { cwd, env }) {
  const child = Bun.spawn([process.execPath, script, ...args], { cwd, env, stdin: "ignore", stderr: "pipe" });
  const ended = Promise.all([child.exited, child.stdout.text(), child.stderr.text()]).then(resultOf);
  return { child, ended };
}

function resultOf([code, stdout, stderr]) {
  const output = stdout + stderr;
  const json = () => {
    try {
      return JSON.parse(stdout);
    } catch {
      throw new Error(`Standard output is not one JSON document. Exit code ${code}, and it printed:\n${output}`);
    }
  };
  return {
    code,
    stdout,
    stderr,
    output,
    get json() {
      return json();
    },
    /** Like `{ "P-1": "merged" }`. */
    get outcomes() {
      return Object.fromEntries(json().stories.map(({ key, outcome }) => [key, outcome]));
    },
    story: (key) => json().stories.find((story) => story.key === key),
  };
}
