import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CLI } from "./cli.ts";
import { project } from "./project.ts";
import { until } from "./waiting.ts";

function withOrigin(options) {
  const shop = project(options);
  const origin = join(shop.outside, "origin.git");
  shop.git("clone", "--quiet", "--bare", ".", origin);
  shop.git("remote", "add", "origin", origin);
  return shop;
}

/** A project with a bare `origin` and a task queue of its own. Each worker gets its own clone and home folder. */
export function fleet(server, { config = {}, temporal = {}, make = withOrigin, ...options } = {}) {
  const settings = { address: server.address, taskQueue: crypto.randomUUID(), ...temporal };
  const shop = make({ ...options, config: { ...config, temporal: settings } });
  const workers = [];

  /** Resolves once it takes work. `prepare` may change the clone first. */
  async function worker({ args = [], env = {}, prepare } = {}) {
    const home = join(shop.outside, `worker-${workers.length + 1}`);
    const [dir, log] = [join(home, "clone"), join(home, "log")];
    mkdirSync(home);
    const identity = ["-c", "user.name=Worker", "-c", "user.email=worker@example.com"];
    shop.git("clone", "--quiet", ...identity, shop.git("remote", "get-url", "origin"), dir);
    prepare?.(dir);
    const child = Bun.spawn([process.execPath, CLI, "worker", ...args], {
      cwd: dir,
      env: { ...shop.env, HOME: home, XDG_STATE_HOME: home, ...env },
      stdout: "ignore",
      stderr: Bun.file(log),
    });
    const started = { child, dir, output: () => readFileSync(log, "utf8") };
    workers.push(started);
    await until(() => child.exitCode !== null || started.output().includes(" at once from "));
    if (child.exitCode !== null) throw new Error(started.output());
    return started;
  }

  return {
    ...shop,
    worker,
    taskQueue: settings.taskQueue,
    /** What `origin` has, by ref. */
    remote: () =>
      Object.fromEntries(
        shop
          .git("ls-remote", "--refs", "origin")
          .split("\n")
          .map((line) => line.split("\t").reverse()),
      ),
    [Symbol.dispose]() {
      for (const { child } of workers) child.kill("SIGKILL");
      shop[Symbol.dispose]();
    },
  };
}
