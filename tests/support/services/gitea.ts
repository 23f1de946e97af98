import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../waiting.ts";

export const GITEA = Bun.which("gitea");
const PASSWORD = "made-up-password-1";
/** So small that a handful of anything needs several pages. */
export const PAGE_MAXIMUM = 3;

const settings = (port) => `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/code/
LOCAL_ROOT_URL = http://127.0.0.1:${port}/code/
USE_SUB_URL_PATH = true
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = ${PAGE_MAXIMUM}
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`;

/**
 * A real Gitea on loopback, under a sub-path. `owner` administers it; `bot` has the token and scopes that the docs
 * ask for, and may write to each repository but not administer it; `stranger` has an account and nothing more.
 */
export async function startGitea() {
  const dir = mkdtempSync(join(tmpdir(), "adscaile-gitea-"));
  const port = freePort();
  const url = `http://127.0.0.1:${port}/code`;
  mkdirSync(join(dir, "custom/conf"), { recursive: true });
  writeFileSync(join(dir, "custom/conf/app.ini"), settings(port));

  // Gitea refuses to run as root, and another user may not be able to reach the folder that it is installed in.
  const isRoot = process.getuid() === 0;
  const copy = join(dir, "gitea");
  if (isRoot) {
    copyFileSync(GITEA, copy);
    await Bun.$`chown -R 65534:65534 ${dir}`;
  }
  const program = isRoot ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", copy] : [GITEA];
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}`, HOME: dir, USER: "nobody", GITEA_WORK_DIR: dir };
  const gitea = (...args) => Bun.$`${program} ${args}`.cwd(dir).env(env).text();

  await gitea("migrate");
  const created = await gitea(
    ...["admin", "user", "create", "--admin", "--username=owner", "--email=owner@example.invalid"],
    ...[`--password=${PASSWORD}`, "--must-change-password=false", "--access-token", "--access-token-scopes=all"],
  );
  const ownersToken = created.match(/\b[0-9a-f]{40}\b/)[0];
  const server = Bun.spawn([...program, "web"], { cwd: dir, env, stdout: "ignore" });
  process.once("exit", () => server.kill("SIGKILL"));
  while (!(await fetch(`${url}/api/healthz`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null) throw new Error(`Gitea ended with ${server.exitCode} as it started.`);
    await Bun.sleep(100);
  }

  /** Calls the API as the owner, or as the user named. */
  async function api(method, path, body, user) {
    const authorization = user ? `Basic ${btoa(`${user}:${PASSWORD}`)}` : `token ${ownersToken}`;
    const headers = { authorization, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${text}`);
    return text === "" ? undefined : JSON.parse(text);
  }

  for (const username of ["bot", "stranger"]) {
    const email = `${username}@example.invalid`;
    await api("POST", "/admin/users", { username, email, password: PASSWORD, must_change_password: false });
  }
  const scopes = ["write:repository", "write:issue", "read:user"];
  const { sha1: token } = await api("POST", "/users/bot/tokens", { name: "adscaile", scopes }, "bot");
  let count = 0;

  /** A new repository of the owner's. `options` are those of Gitea's call, such as `auto_init` and `private`. */
  async function repository(options = {}) {
    const name = `shop-${++count}`;
    const repo = `owner/${name}`;
    const call = (method, path, body, user) => api(method, `/repos/${repo}${path}`, body, user);
    await api("POST", "/user/repos", { name, default_branch: "main", ...options });
    await call("PUT", "/collaborators/bot", { permission: "write" });
    const labels = new Map();

    async function issue({ labels: names = ["ready-for-agent"], blockedBy = [], ...fields }) {
      for (const label of names.filter((label) => !labels.has(label)))
        labels.set(label, (await call("POST", "/labels", { name: label, color: "#00aa00" })).id);
      const { number } = await call("POST", "/issues", { ...fields, labels: names.map((label) => labels.get(label)) });
      for (const index of blockedBy)
        await call("POST", `/issues/${number}/dependencies`, { owner: "owner", repo: name, index });
      return number;
    }
    return { name, repo, remoteUrl: `${url}/${repo}.git`, call, issue };
  }

  async function stop() {
    server.kill("SIGKILL");
    await server.exited;
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  }
  return { url, token, ownersToken, api, repository, stop };
}
