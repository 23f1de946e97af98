import { resolve } from "node:path";
import { assertAgentsUsable } from "../agents/roles.ts";
import { UsageError } from "../errors.ts";
import type { Forge } from "../forges/forge.ts";
import { Board } from "../phases/board.ts";
import { MergeQueue } from "../phases/merge-queue.ts";
import type { Approved } from "../phases/outcomes.ts";
import { RemoteQueue } from "../phases/remote-queue.ts";
import type { Execute, Run } from "../phases/run.ts";
import { Base } from "../run/base.ts";
import { Budget, type Limits } from "../run/budget.ts";
import { checksFor } from "../run/config.ts";
import type { Event } from "../run/events.ts";
import { createJob, type Resources } from "../run/job.ts";
import type { RunRecord } from "../run/journal.ts";
import { childEnvironment, gitSettings } from "../workspace/environment.ts";
import { openSandbox } from "../workspace/sandbox/index.ts";
import { learnSecrets } from "../workspace/secrets.ts";
import { Slots, workspaceFolder } from "../workspace/slots.ts";
import { openHosting } from "./hosting.ts";
import type { Project } from "./project.ts";

export interface Parts {
  record: RunRecord;
  limits: Limits;
  changesNothing: boolean;
  needs: { checks: boolean; agents: boolean };
  workflow: { execute?: Execute; forge?: Forge };
  signal: AbortSignal;
  attendance: Pick<Resources, "dry" | "unattended" | "person">;
  show(event: Event): void;
}

/** Puts a run together, and finds what is wrong with its set-up before anything is started. */
export async function assembleRun(project: Project, parts: Parts): Promise<Run> {
  const { repo, checkout, config, journal, tracker } = project;
  const { record, limits, changesNothing, needs, signal, workflow, attendance } = parts;
  const { dry } = attendance;
  const identity = changesNothing ? {} : repo.identity();
  const checks = !needs.checks ? (config.checks ?? []) : await checksFor(config, repo.root);
  if (needs.agents && !dry) assertAgentsUsable(config, repo.root);
  const hosting = await openHosting(project, record.base, signal, dry ? undefined : workflow.forge);
  if (!changesNothing) await tracker.verify?.();

  learnSecrets(config.workspace.copy.map((path) => resolve(repo.root, path)));
  const folder = workspaceFolder(repo.root, config.workspace.path);
  const env = { ...childEnvironment(config.env), ...identity, ...gitSettings(AGENTS_GIT) };
  const { sandbox, warnings } = dry ? INERT : await openSandbox(config.sandbox, { repo, folder, env });
  const slots = new Slots({
    repo,
    folder,
    hooks: config.hooks,
    copy: config.workspace.copy,
    databasePerSlot: config.workspace.databasePerSlot,
    env,
    sandbox,
    signal,
    warn: (message) => job.emit({ type: "warning", message }),
  });
  const [board, budget] = [new Board(), new Budget(limits, signal)];
  for (const event of journal.events(record.id)) {
    board.observe(event);
    budget.observe(event);
  }
  const handedBack: Promise<string | undefined>[] = [];
  const listen = (event: Event): void => {
    if (event.type === "story" && event.outcome === "blocked" && event.branch)
      handedBack.push(repo.tipOf(event.branch));
    board.observe(event);
    parts.show(event);
  };
  const base = new Base(repo, record.base, hosting?.remote.refOf(record.base));
  const job = createJob({
    id: record.id,
    config,
    checks,
    repo,
    checkout,
    base,
    slots,
    journal,
    budget,
    signal,
    listen,
    ...attendance,
  });
  if (sandbox === undefined) {
    await base.watch(async () => [
      ...journal
        .facts<Approved>("approval")
        .entries()
        .map(([, { commit }]) => commit),
      ...(await Promise.all(handedBack)).filter((tip) => tip !== undefined),
    ]);
  }
  for (const message of warnings) job.emit({ type: "warning", message });
  const queue = hosting ? new RemoteQueue(hosting) : new MergeQueue(job);
  return { ...job, tracker, hosting, board, queue, execute: workflow.execute ?? missing, stepAside() {} };
}

/** Every command of a dry run goes through this sandbox, and so is not run. */
const INERT = { sandbox: { confine: async () => ["true"] }, warnings: [] };

/** Agents hold no signing key, and must not repack what other worktrees are using. Reflogs show their commits. */
const AGENTS_GIT = {
  "commit.gpgsign": "false",
  "tag.gpgsign": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
  "core.logAllRefUpdates": "true",
};

function missing(): never {
  throw new UsageError("This workflow calls schedule() and has no `execute` function. Add one to workflow({ … }).");
}
