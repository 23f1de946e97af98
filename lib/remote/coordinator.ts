import { Paused } from "../errors.ts";
import type { Forge } from "../forges/forge.ts";
import { Remote } from "../forges/remote.ts";
import type { Assignment } from "../phases/assignment.ts";
import { type Execution, waiting } from "../phases/outcomes.ts";
import { updateRecord } from "../phases/records.ts";
import type { Execute } from "../phases/run.ts";
import { heldElsewhere } from "../phases/setup.ts";
import { recordApproval } from "../phases/verdicts.ts";
import type { Job } from "../run/job.ts";
import { type Dossier, dossierRef, type Progress, readDossier, writeDossier } from "./dossier.ts";
import { checkFacts, orderFor, workDigest } from "./order.ts";
import { TaskQueue } from "./queue.ts";
import { relayInto } from "./relay.ts";
import { buildOf, type Ending, type TemporalSettings, withGrace } from "./temporal.ts";

const GRACE_MS = 50_000;
/** A shorter wait is sat out by the worker that met it. Calling the others back would cost more than it saves. */
const SHORT_HOLD_MS = 30_000;
const MOST_ORDERS = 50;

interface Fleet {
  queue: TaskQueue;
  remote: Remote;
  relay: ReturnType<typeof relayInto>;
  hasForge: boolean;
}

/** An `execute` that has the workers run the one in `script`. */
export async function onWorkers(run: Job, settings: TemporalSettings, script: string, forge?: Forge): Promise<Execute> {
  const remote = new Remote(run.repo, run.config.forge.remote, withGrace(run.signal, GRACE_MS), forge);
  const warn = (message: string): void => run.emit({ type: "warning", message });
  const { queue, workers } = await TaskQueue.open(settings, run.repo.root, buildOf(script), warn);
  if (workers.length === 0) warn(queue.noWorker);
  const fleet: Fleet = { queue, remote, relay: relayInto(run), hasForge: forge !== undefined };

  return async (job, story) => {
    const obstacle = await heldElsewhere(job, story.branch);
    if (obstacle) return obstacle;
    const { result, commit, tip } = await job.step("workers", () => sendOut(fleet, job, story));
    if (result.kind === "approved") recordApproval(job, story, result);
    // The branch lives here now. Without a forge, nothing else would ever take it off the remote.
    const branch = fleet.hasForge ? {} : { [`refs/heads/${story.branch}`]: tip };
    await remote.deleteRefs({ [dossierRef(story.key)]: commit, ...branch });
    await job.repo.inTurn(() => job.repo.git(["update-ref", "-d", dossierRef(story.key)]));
    return result;
  };
}

/** Gives orders until one brings a result. What a killed coordinator left in flight is attached to. */
async function sendOut(fleet: Fleet, job: Job, story: Assignment) {
  const ref = dossierRef(story.key);
  const work = workDigest(job, story, fleet.queue.build);
  let dossier = await readDossier(fleet.remote, ref);
  if (dossier?.order.work === work && !dossier.progress.result && !dossier.progress.pause) {
    await follow(fleet, job, story, dossier);
    dossier = await readDossier(fleet.remote, ref);
  }

  for (let orders = 0; orders < MOST_ORDERS; orders++) {
    if (dossier) await takeIn(fleet, job, story, dossier);
    if (dossier?.order.work === work && dossier.progress.result) {
      return {
        result: vetted(dossier.progress, dossier.progress.result),
        commit: dossier.commit,
        tip: dossier.progress.tip,
      };
    }
    await job.budget.admit(undefined);
    const given = await give(fleet, job, story, dossier);
    const ending = given && (await follow(fleet, job, story, given));
    dossier = await readDossier(fleet.remote, ref);
    if (given === undefined || dossier?.progress.result) continue;

    if (dossier?.order.id !== given.order.id) throw new Paused(`Another coordinator has taken ${story.key} over.`);
    await takeIn(fleet, job, story, dossier);
    const trouble = dossier.progress.pause ?? (ending?.trouble && `On the worker ${ending.trouble}`);
    job.signal.throwIfAborted();
    if (trouble) throw new Paused(trouble);
  }
  throw new Paused(`${story.key} was given out ${MOST_ORDERS} times and never came back. Look at the workers' output.`);
}

/** Undefined if the dossier has changed meanwhile. */
async function give(fleet: Fleet, job: Job, story: Assignment, before?: Dossier): Promise<Dossier | undefined> {
  const order = await orderFor(job, story, fleet.queue.build);
  const tip = (await job.repo.tipOf(story.branch)) ?? order.base.commit;
  const earlier = before?.order.work === order.work ? before.progress : undefined;
  const progress: Progress = {
    attempt: 0,
    starts: 0,
    tip,
    tips: [...(before?.progress.tips ?? []), tip],
    steps: earlier?.steps ?? [],
    facts: [...(earlier?.facts ?? []), ...(await checkFacts(job, order.base.commit))],
    events: [],
    transcripts: {},
  };
  return writeDossier(fleet.remote, { order, progress }, before);
}

function follow(fleet: Fleet, job: Job, story: Assignment, { order, commit }: Dossier): Promise<Ending> {
  const ref = dossierRef(story.key);
  let known: string | undefined = commit;
  return fleet.queue.follow(
    { build: fleet.queue.build, ref, order: order.id },
    {
      mustRecall: () => job.budget.isExhausted || job.budget.heldUntil > Date.now() + SHORT_HOLD_MS,
      async hear(pulse) {
        fleet.relay(job, pulse);
        if (pulse.commit === undefined || pulse.commit === known) return;
        known = pulse.commit;
        const dossier = await readDossier(fleet.remote, ref);
        if (dossier?.order.id !== order.id) return;
        await takeIn(fleet, job, story, dossier);
        if (dossier.progress.implemented && job.onImplemented) await job.step("implemented", job.onImplemented);
      },
    },
  );
}

/** The workers' commits become the coordinator's branch, and their logs the run's. */
async function takeIn(fleet: Fleet, job: Job, { key, branch }: Assignment, { progress }: Dossier): Promise<void> {
  const { tip, tips } = progress;
  const ours = await job.repo.tipOf(branch);
  // A person has added commits here while the run stood still.
  const isAhead = ours !== undefined && !tips.includes(ours) && (await job.repo.contains(ours, tip));
  if (!isAhead && (await heldElsewhere(job, branch)) === undefined) await job.repo.moveBranch(branch, tip, tips);
  if (fleet.hasForge) {
    const theirs = await fleet.remote.fetch(branch);
    if (theirs !== undefined && tips.includes(theirs)) updateRecord(job, key, { pushed: theirs });
  }
  fleet.relay(job, progress);
}

/** A worker's word covers the review and no more: the merge queue runs the checks itself. */
function vetted({ tip }: Progress, result: Execution): Execution {
  return result.kind === "approved" && result.commit !== tip ? waiting("its branch changed after the review") : result;
}
