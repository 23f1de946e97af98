import { Paused, Unauthorized, UsageError } from "../errors.ts";
import { slowGit } from "../git/git.ts";
import type { Repository } from "../git/repository.ts";
import { type Env, gitSettings } from "../process/environment.ts";
import type { ProcessResult } from "../process/process.ts";
import { waitUntil } from "../process/timer.ts";
import { oneLine } from "../text.ts";
import type { Forge } from "./forge.ts";

/** About half an hour. A remote that has never answered gets few: its address is likely wrong. */
const [TRIES, FIRST_TRIES] = [36, 3];
const PROBE = "refs/adscaile/probe";
const BAD_TOKEN = /Authentication failed|could not read (Username|Password)|Permission denied|returned error: 40[13]/;
/** What the remote says if somebody's push arrives during ours. */
const LOST_RACE = /is at \w+ but expected \w+|incorrect old value provided/;

export type Pushed = { kind: "pushed" } | { kind: "moved" } | { kind: "refused"; reason: string };

/** The git remote behind a forge, or between workers. Nothing here forces a push over commits that we have not seen. */
export class Remote {
  #hasAnswered = false;
  readonly #url: string;

  constructor(
    readonly repo: Repository,
    readonly name: string,
    readonly signal: AbortSignal,
    readonly forge: Pick<Forge, "gitEnvironment"> = {},
  ) {
    const url = repo.settings.get(`remote.${name}.url`);
    if (url === undefined)
      throw new UsageError(`There is no git remote "${name}". Add it, or set forge.remote in adscaile.yaml.`);
    this.#url = url;
  }

  /** Throws if the remote cannot be read. Once it has answered, an outage is waited out. */
  async verify(): Promise<void> {
    await this.fetchRef(PROBE, PROBE);
  }

  /** The same remote, for work that ends with another signal. */
  until(signal: AbortSignal): Remote {
    const remote = new Remote(this.repo, this.name, signal, this.forge);
    remote.#hasAnswered = this.#hasAnswered;
    return remote;
  }

  refOf(branch: string): string {
    return `refs/remotes/${this.name}/${branch}`;
  }

  /** The branch's tip on the remote at this moment, if it is there. */
  fetch(branch: string): Promise<string | undefined> {
    return this.fetchRef(`refs/heads/${branch}`, this.refOf(branch));
  }

  async fetchRef(theirs: string, ours: string): Promise<string | undefined> {
    const options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
    const { ok } = await this.#git(["fetch", ...options, this.name, `+${theirs}:${ours}`], /couldn't find remote ref/);
    return ok ? this.repo.resolve(ours) : undefined;
  }

  async push(branch: string, commit: string): Promise<Pushed> {
    await this.pushLargeFiles(commit);
    return this.#push([`${commit}:refs/heads/${branch}`]);
  }

  /** Git LFS uploads from a hook, and the runner's git runs none. */
  async pushLargeFiles(commit: string): Promise<void> {
    const attributes = await this.repo.objects.read(`${commit}:.gitattributes`);
    if (attributes?.content.includes("filter=lfs")) await this.#git(["lfs", "push", this.name, commit]);
  }

  /** Sets a ref, provided that it is at `expected`, or is missing where that is undefined. */
  replace(ref: string, commit: string, expected: string | undefined): Promise<Pushed> {
    return this.#push([`--force-with-lease=${ref}:${expected ?? ""}`, `${commit}:${ref}`]);
  }

  /** Deletes a merged branch, unless it has moved on from `tip`. */
  async delete(branch: string, tip: string): Promise<void> {
    await this.deleteRefs({ [`refs/heads/${branch}`]: tip });
  }

  deleteRefs(tips: Record<string, string>): Promise<Pushed> {
    return this.#push(Object.entries(tips).flatMap(([ref, tip]) => [`--force-with-lease=${ref}:${tip}`, `:${ref}`]));
  }

  async #push(what: string[]): Promise<Pushed> {
    const options = ["--porcelain", "--no-follow-tags", "--no-recurse-submodules"];
    const { ok, output } = await this.#git(["push", ...options, this.name, ...what], /^!\t|remote ref does not exist/m);
    if (ok) return { kind: "pushed" };
    const hasMoved = output.includes("\t[remote rejected]") ? LOST_RACE.test(output) : output.includes("\t[rejected]");
    return hasMoved ? { kind: "moved" } : { kind: "refused", reason: oneLine(output, 600) };
  }

  /** Waits out a lost network. A failure that matches `answer` is the remote's answer, and is returned. */
  async #git(args: string[], answer?: RegExp): Promise<ProcessResult> {
    const { repo, signal } = this;
    const env = this.forge.gitEnvironment?.(this.#url);
    for (let tries = 1; ; tries++) {
      const result = await repo.inTurn(() => slowGit(repo.root, args, { env, signal }));
      const isAnswer = result.ok || answer?.test(result.output);
      this.#hasAnswered ||= Boolean(isAnswer);
      if (isAnswer) return result;
      const failure = `git ${args[0]} on the remote ${this.name} ${result.ending}: ${oneLine(result.output, 400)}`;
      if (BAD_TOKEN.test(result.output))
        throw new Unauthorized(`${failure} Renew the token or key, and check its rights.`);
      if (tries >= (this.#hasAnswered ? TRIES : FIRST_TRIES)) throw new Paused(failure);
      await waitUntil(Date.now() + Math.min(60_000, 250 * 2 ** tries), signal);
    }
  }
}

/**
 * Gives git a token for a remote on the service's own host, and none for any other. It travels in the environment,
 * so it is in no argument list and no config file. A remote over SSH keeps using the user's key.
 */
export function gitAuthorization(remoteUrl: string, origins: string[], user: string, token: string): Env {
  const remote = URL.parse(remoteUrl);
  if (remote === null || !origins.some((origin) => new URL(origin).origin === remote.origin)) return {};
  return gitSettings({
    [`http.${remote.origin}/.extraHeader`]: `Authorization: Basic ${Buffer.from(`${user}:${token}`).toString("base64")}`,
    // Git would send the header on to wherever a redirect leads.
    "http.followRedirects": "false",
  });
}
