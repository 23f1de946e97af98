import type { ActivityExecutionDescription, ActivityHandle, Client } from "@temporalio/client";
import { Paused, UsageError } from "../errors.ts";
import { duration } from "../text.ts";
import { AwakeTimer } from "../workspace/timer.ts";
import {
  ACTIVITY,
  connectionOptions,
  type Ending,
  installed,
  type Pulse,
  REFUSAL,
  type Summons,
  type TemporalSettings,
  unreachable,
} from "./temporal.ts";

const TICK_MS = 1000;
const CALL_MS = 5000;
const UNTAKEN_MS = 3000;
/** How long a story that is called back may take to hand its work over. */
const RECALL_MS = 30_000;
const ACTIVITY_QUEUE = 2;

export interface Watcher {
  hear(pulse: Pulse): Promise<void>;
  /** Whether to call the story back. */
  mustRecall(): boolean;
}

/** The coordinator's side of Temporal: one standalone activity for each order. */
export class TaskQueue {
  readonly #said = new Set<string>();
  /** When a worker of our build was last seen at work, on any story. */
  #lastWork = 0;

  constructor(
    readonly client: Client,
    readonly settings: TemporalSettings,
    readonly build: string,
    readonly warn: (message: string) => void,
  ) {}

  static async open(settings: TemporalSettings, root: string, build: string, warn: (message: string) => void) {
    const { Client, Connection } = await installed(() => import("@temporalio/client"));
    // The retrying is ours, because it must end with the run.
    const connection = Connection.lazy({ ...connectionOptions(settings, root), interceptors: [] });
    const queue = new TaskQueue(new Client({ connection, namespace: settings.namespace }), settings, build, warn);
    const workers = await queue.workers().catch((error: unknown) => {
      throw new UsageError(unreachable(settings, error));
    });
    return { queue, workers };
  }

  get noWorker(): string {
    return `No worker takes stories from the task queue "${this.settings.taskQueue}". Start one in a clone: adscaile worker`;
  }

  /** Those that have asked for work in the last few minutes. Each name holds its build. */
  async workers(): Promise<string[]> {
    const { namespace, taskQueue: name } = this.settings;
    const { pollers } = await this.#call(() =>
      this.client.workflowService.describeTaskQueue({ namespace, taskQueue: { name }, taskQueueType: ACTIVITY_QUEUE }),
    );
    return pollers.map(({ identity }) => identity ?? "");
  }

  /** Starts the order's activity or attaches to it, and follows it to its end. */
  async follow(summons: Summons, watcher: Watcher): Promise<Ending> {
    const since = Date.now();
    let recall: { reason?: unknown; at: number } | undefined;
    let [handle, wake]: [ActivityHandle<Ending>?, Promise<unknown>?] = [];
    let [stall, isOutOfPatience] = [this.#untaken(), false];
    using patience = new AwakeTimer(this.settings.patience, () => (isOutOfPatience = true));

    for (;;) {
      if (watcher.mustRecall()) recall ??= { at: Date.now() };
      if (isOutOfPatience) recall ??= { at: Date.now(), reason: new Paused(stall) };
      let seen: ActivityExecutionDescription | undefined;
      try {
        handle ??= await this.#start(summons);
        if (recall) await this.#call(async () => handle?.cancel("Called back by the coordinator")).catch(() => {});
        seen = await this.#describe(handle);
      } catch (error) {
        if (error instanceof Error && error.name === "ActivityExecutionNotFoundError") return {};
        stall = unreachable(this.settings, error);
        this.#say("down", `${stall} It is tried for ${duration(this.settings.patience)}.`);
      }

      const pulse = await seen?.getHeartbeatDetails<Pulse>();
      if (pulse) await watcher.hear(pulse).catch((reason: unknown) => (recall ??= { at: Date.now(), reason }));
      if (seen ? seen.status !== "RUNNING" || (recall && Date.now() - recall.at > RECALL_MS) : recall) {
        if (recall?.reason) throw recall.reason;
        return (await seen?.getResult<Ending>()) ?? {};
      }
      if (seen) {
        const refusal = await this.#observe(seen, since);
        if (refusal) recall ??= { at: Date.now(), reason: new Paused(refusal) };
        if (Date.now() - this.#lastWork < UNTAKEN_MS) patience.restart();
        stall = this.#untaken();
      }
      // The result only ends the wait early. What it is, and any error on the way, the next look shows.
      wake ??= handle
        ?.result()
        .catch(() => Bun.sleep(TICK_MS))
        .finally(() => (wake = undefined));
      await Promise.race([Bun.sleep(TICK_MS), ...(wake ? [wake] : [])]);
    }
  }

  /** Says what keeps the story from being taken. It returns the cause if waiting cannot help. */
  async #observe(seen: ActivityExecutionDescription, since: number): Promise<string | undefined> {
    this.#said.delete("down");
    if (seen.runState !== "SCHEDULED" && seen.lastWorkerIdentity?.includes(this.build)) {
      this.#lastWork = Date.now();
      this.#said.delete("untaken");
    }
    const failure = await seen.getLastFailure();
    const refusal = failure && "type" in failure && failure.type === REFUSAL ? failure.message : undefined;
    if (refusal) this.#say(refusal, refusal);
    if (Date.now() - Math.max(since, this.#lastWork) < UNTAKEN_MS) return undefined;
    const workers = refusal ? await this.workers().catch(() => undefined) : undefined;
    if (workers?.every((name) => !name.includes(this.build))) return `${refusal} Give both the same, then resume.`;
    this.#say("untaken", `${this.noWorker}\nThe run waits for ${duration(this.settings.patience)}, and then pauses.`);
  }

  #untaken(): string {
    return `${this.noWorker}. Then resume.`;
  }

  async #start(summons: Summons): Promise<ActivityHandle<Ending>> {
    const { activity } = this.client;
    const id = `adscaile-${summons.order}`;
    const start = () =>
      activity.start<Ending>(ACTIVITY, {
        id,
        args: [summons],
        taskQueue: this.settings.taskQueue,
        // Each agent call and check has its own time limit, and the dossier counts the workers that were lost.
        startToCloseTimeout: "7 days",
        heartbeatTimeout: this.settings.takeoverAfter,
        retry: { initialInterval: "1s", backoffCoefficient: 1 },
        idConflictPolicy: "USE_EXISTING",
        idReusePolicy: "REJECT_DUPLICATE",
      });
    return this.#call(start).catch((error: unknown) => {
      if (error instanceof Error && error.name === "ActivityExecutionAlreadyStartedError")
        return activity.getHandle(id);
      throw error;
    });
  }

  #describe(handle: ActivityHandle): Promise<ActivityExecutionDescription> {
    return this.#call(() =>
      handle.describe({ includeHeartbeatDetails: true, includeLastFailure: true, includeOutcome: true }),
    );
  }

  #call<T>(request: () => Promise<T>): Promise<T> {
    return this.client.withDeadline(Date.now() + CALL_MS, request);
  }

  #say(topic: string, message: string): void {
    if (!this.#said.has(topic)) this.warn(message);
    this.#said.add(topic);
  }
}
