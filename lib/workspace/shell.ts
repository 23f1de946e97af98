import { spawn } from "node:child_process";
import { $, type Shell } from "zx/core";
import type { Place } from "./place.ts";
import { guarded } from "./process.ts";

const TIMEOUT_MS = 30 * 60_000;

/** A zx shell in a place, with its environment and sandbox. Commands get no standard input, and die with us. */
export async function shellIn(place: Place, signal: AbortSignal): Promise<Shell> {
  const script = 'eval "$ADSCAILE_LINE"';
  const [program = "", ...args] = guarded(await place.confine(["bash", "-c", script]));
  const start = (line: string) =>
    spawn(program, args, { cwd: place.dir, env: { ...place.env, ADSCAILE_LINE: line }, detached: true, signal });
  // zx calls `spawn` with a command line and options, which is one of its many signatures.
  return $({ quiet: true, timeout: TIMEOUT_MS, spawn: start as typeof spawn });
}
