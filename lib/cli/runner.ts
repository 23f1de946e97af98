import { copyPrompts } from "../agents/reference.ts";
import { isOnSubscription } from "../agents/roles.ts";
import { everyonesTrouble, Halt, Paused, UsageError } from "../errors.ts";
import { announce } from "../phases/board.ts";
import type { Run } from "../phases/run.ts";
import { commitStatuses } from "../phases/statuses.ts";
import { baseName } from "../run/base.ts";
import type { Limits } from "../run/budget.ts";
import { directiveOf, withdrawOffers } from "../run/directives.ts";
import type { Event } from "../run/events.ts";
import { waitingGates } from "../run/gates.ts";
import type { RunRecord } from "../run/journal.ts";
import { lockRepository } from "../run/lock.ts";
import { dollars, oneLine, shellWord } from "../text.ts";
import { asDryRun, stepList } from "../ui/dry-run.ts";
import { progressLine } from "../ui/lines.ts";
import { type Summary, summarize } from "../ui/summary.ts";
import { closingTable } from "../ui/table.ts";
import { keepAwake } from "../workspace/awake.ts";
import { removeStaleLocks } from "../workspace/stale-locks.ts";
import { assembleRun } from "./assemble.ts";
import { exitCodeOf, explain, report, sayNext } from "./exit.ts";
import { commandLine, type Flags, type Typed, valuesOf } from "./flags.ts";
import { nextFor } from "./history.ts";
import { isWithHost, refuseSkippedGates, usesHost, withHost } from "./host.ts";
import { personAtTerminal, whoIs } from "./person.ts";
import { openProject } from "./project.ts";
import { nextTime, RUN_FLAGS, withModels } from "./run-flags.ts";
import { openStandIn } from "./stand-in.ts";
import { listenForStop } from "./stopping.ts";
import type { Workflow } from "./workflow.ts";

const BUDGET_USD = 100;

/** Runs a workflow, or goes on with an earlier run of it, and returns the exit code. */
export async function runWorkflow<F extends Flags>(
  workflow: Workflow<F>,
  source: string,
  typed: Typed,
  earlier?: RunRecord,
): Promise<number> {
  const flags = valuesOf(typed, RUN_FLAGS);
  const args = valuesOf(typed, workflow.args);
  const changesNothing = workflow.changesNothing?.(args) ?? false;
  const stop = new AbortController();
  if (flags.dryRun && workflow.execute) {
    throw new UsageError(`${workflow.name} works on a backlog. For its dry run, give --phasesOnly plan.`);
  }
  const outline = flags.dryRun ? workflow.outline?.(args) : undefined;
  const forReal = `adscaile run ${shellWord(source)}${commandLine({ ...typed, dryRun: undefined, repo: undefined }, { ...workflow.args, ...RUN_FLAGS })}`;
  if (outline) {
    report(flags.json, { ...outline.document, dryRun: true }, () => outline.text);
    sayNext(forReal, flags.repo);
    return 0;
  }
  const needs = workflow.needs?.(args) ?? { checks: !changesNothing, agents: true };
  using project = await (flags.dryRun ? openStandIn : openProject)(flags.repo, {
    tracker: workflow.tracker,
    changesNothing,
    signal: stop.signal,
  });
  const { repo, journal } = project;
  const config = withModels(flags.host ? withHost(project.config) : project.config, flags.model);
  const host = usesHost(config, repo.root) || undefined;
  if (host) refuseSkippedGates(config, typed, earlier);

  const id = earlier?.id ?? newRunId();
  using _lock = lockRepository(repo.gitDir, `run ${id}`);
  using _stopping = listenForStop(journal, id, stop);
  using _awake = keepAwake();
  const record: RunRecord = {
    id,
    status: "running",
    workflow: workflow.name,
    source,
    flags: { ...typed, repo: undefined, json: undefined },
    base:
      earlier?.base ?? (await baseName(repo, config.base, changesNothing && !workflow.execute ? "HEAD" : undefined)),
    host,
    startedAt: earlier?.startedAt ?? Date.now(),
  };
  const summarized = (): Summary => {
    const summary = summarize(id, journal.events(id));
    return { ...summary, directive: directiveOf(journal, { ...record, status: summary.status }) };
  };
  if (earlier && isWithHost(journal, earlier, config, repo.root)) {
    journal.saveRun({ ...record, status: "paused" });
    const summary = summarized();
    report(flags.json, summary, () => closingTable(summary));
    sayNext(nextFor(project, earlier), flags.repo);
    return 3;
  }
  const until = flags.until === undefined ? undefined : nextTime(flags.until);
  const limits: Limits = {
    runUsd: flags.budget ?? (isOnSubscription(config, repo.root) ? undefined : BUDGET_USD),
    storyUsd: config.storyBudget,
    until,
  };
  const show = (event: Event): void => {
    if (flags.dryRun) return;
    const line = event.type === "next" ? void sayNext(event.command, flags.repo) : progressLine(event);
    if (line !== undefined)
      (flags.json || event.type !== "planned" ? process.stderr : process.stdout).write(`${line}\n`);
  };
  const unattended = flags.unattended || flags.dryRun;
  const person = unattended ? undefined : personAtTerminal(whoIs(repo), stop);
  const attendance = { dry: flags.dryRun, unattended, person };
  const parts = { record, limits, changesNothing, needs, workflow, attendance, signal: stop.signal, show };
  const run = await assembleRun({ ...project, config }, parts);

  journal.saveRun(record);
  waitingGates(journal).delete(id);
  withdrawOffers(journal, id);
  const inForce = describeLimits(limits, args);
  run.emit({ type: "run-started", workflow: workflow.name, base: record.base, limits: inForce, resumed: !!earlier });
  const errors: unknown[] = [];
  const attempt = (action: () => Promise<void>) => action().catch((error: unknown) => errors.push(error));
  await attempt(async () => {
    copyPrompts(run);
    if (!changesNothing) await recover(run);
    await workflow.run(run, args);
  });
  if (!changesNothing) await attempt(() => commitStatuses(run));

  const code = conclude(run, record, errors);
  const summary = summarized();
  if (!flags.dryRun) report(flags.json, summary, () => closingTable(summary));
  else if (errors.length > 0) throw errors[0];
  else {
    report(flags.json, asDryRun(summary), () => stepList(summary));
    sayNext(forReal, flags.repo);
  }
  return code;
}

async function recover(run: Run): Promise<void> {
  for (const lock of removeStaleLocks(run.repo.gitDir)) {
    run.emit({ type: "notice", message: `Removed ${lock}, which git left before the machine last started.` });
  }
  await run.slots.recover();
}

function conclude(run: Run, record: RunRecord, errors: unknown[]): number {
  const [error] = errors;
  const status = errors.length === 0 ? "done" : everyonesTrouble(error) instanceof Paused ? "paused" : "failed";
  const reason = errors.length === 0 ? undefined : errors.map(explain).join("\n");
  try {
    for (const story of run.board.pending.values()) {
      announce(run, story, "waiting", reason ? `the run ${status}: ${oneLine(reason)}` : "the run ended before it");
    }
    run.emit({ type: "run-ended", status, reason });
    run.journal.saveRun({ ...record, status });
  } catch (unwritable) {
    throw error ?? unwritable;
  }
  const command = (error instanceof Halt && error.next) || (status === "paused" && `adscaile resume ${run.id}`);
  if (command) run.emit({ type: "next", command });
  if (errors.length > 0) return exitCodeOf(error);
  return run.board.with("blocked").length > 0 || run.board.unreadable.size > 0 ? 1 : 0;
}

function describeLimits({ runUsd, storyUsd, until }: Limits, args: object): string[] {
  const counts = Object.entries(args).filter(([, value]) => typeof value === "number");
  return [
    ...counts.map(([name, value]) => `${name} ${value}`),
    runUsd === undefined ? "no budget" : `budget ${dollars(runUsd)}`,
    ...(storyUsd === Infinity ? [] : [`${dollars(storyUsd)} a story`]),
    ...(until === undefined ? [] : [`until ${new Date(until).toTimeString().slice(0, 5)}`]),
  ];
}

/** Like 20261225-2130-a1b2: sorted by time, and short enough to type. */
function newRunId(): string {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString();
  return `${local.slice(0, 16).replace(/[-:]/g, "").replace("T", "-")}-${crypto.randomUUID().slice(0, 4)}`;
}
