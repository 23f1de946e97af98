import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import type { Check, Config } from "../config/schema.ts";
import { asRunWideError, codeOf, UsageError } from "../errors.ts";
import type { Repository } from "../git/repository.ts";
import { childEnvironment, type Env, gitSettings } from "../process/environment.ts";
import { learnSecrets } from "../process/secrets.ts";
import { checkoutLeaks } from "../slots/checkout-leaks.ts";
import { openSandbox } from "../slots/sandbox/index.ts";
import { Slots, workspaceFolder } from "../slots/slots.ts";

/** Every command of a dry run goes through this sandbox, and so is not run. */
const RUNS_NOTHING = { sandbox: { confine: async () => ["true"] }, warnings: [] };

/** Agents hold no signing key, and must not repack what other worktrees are using. Reflogs show their commits. */
const AGENTS_GIT = {
  "commit.gpgsign": "false",
  "tag.gpgsign": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
  "core.logAllRefUpdates": "true",
};

export interface SlotUse {
  /** Who commits. */
  identity: Env;
  signal: AbortSignal;
  dry?: boolean;
  warn(message: string): void;
}

/** This machine's slots, with their environment and sandbox. The warnings are for the start of the work. */
export async function openSlots(
  { repo, config }: { repo: Repository; config: Config },
  { identity, signal, dry, warn }: SlotUse,
): Promise<{ slots: Slots; warnings: string[] }> {
  const { path, copy, keep, databasePerSlot } = config.workspace;
  learnSecrets(copy.map((file) => resolve(repo.root, file)));
  const folder = workspaceFolder(repo.root, path);
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    const cause = `The folder for the slots, ${folder}, cannot be made (${codeOf(error)})`;
    throw asRunWideError(error) ?? new UsageError(`${cause}. Set workspace.path in adscaile.yaml to one that can.`);
  }
  const env = { ...childEnvironment(config.env), ...identity, ...gitSettings(AGENTS_GIT) };
  const { sandbox, warnings } = dry ? RUNS_NOTHING : await openSandbox(config.sandbox, { repo, folder, env, warn });
  const slots = new Slots({
    repo,
    folder,
    hooks: config.hooks,
    copy,
    keep,
    databasePerSlot,
    env,
    sandbox,
    signal,
    warn,
  });
  return { slots, warnings };
}

/** Warnings of what would make the checks load the user's checkout. */
export function leaksOf({ repo, config }: { repo: Repository; config: Config }, checks: Check[]): string[] {
  const { env: passed, workspace } = config;
  const commands = checks.flatMap(({ run }) => run);
  const hooks = [config.hooks.provision, config.hooks.setup].filter((line) => line !== undefined);
  return checkoutLeaks({
    root: repo.root,
    env: childEnvironment(passed),
    passed,
    copy: workspace.copy,
    commands,
    hooks,
  });
}
