import { readdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { z } from "zod";
import { messageOf, UsageError } from "../errors.ts";
import { oneLine } from "../text.ts";
import { isFile } from "../workspace/files.ts";
import type { Workflow } from "./workflow.ts";

const BUILT_IN = join(import.meta.dir, "../../scripts/workflows");

const exported = z.object({ name: z.string(), run: z.function() });

export function builtInNames(): string[] {
  return readdirSync(BUILT_IN).flatMap((file) => (file.endsWith(".ts") ? basename(file, ".ts") : []));
}

/** The workflow of a built-in name or a script's path, and what a resume finds it by. */
export async function loadWorkflow(name: string): Promise<{ workflow: Workflow; source: string }> {
  if (builtInNames().includes(name))
    return { workflow: await importWorkflow(join(BUILT_IN, `${name}.ts`)), source: name };
  if (!isFile(name)) {
    throw new UsageError(
      `There is no workflow "${oneLine(name)}". Give a script's path, or one of ${builtInNames().join(", ")}.`,
    );
  }
  const library = await import("../index.ts");
  // A user's script may lie where no node_modules leads to us, and it must share this copy's error classes.
  Bun.plugin({
    name: "adscaile",
    setup: (build) => void build.module("adscaile", () => ({ exports: { ...library }, loader: "object" })),
  });
  return { workflow: await importWorkflow(resolve(name)), source: resolve(name) };
}

async function importWorkflow(path: string): Promise<Workflow> {
  const script: { default: Workflow } = await import(path).catch((error: unknown) => {
    throw new UsageError(`${path} cannot be loaded: ${messageOf(error)}`);
  });
  if (exported.safeParse(script.default).success) return script.default;
  throw new UsageError(`${path} is not a workflow. It must \`export default workflow({ name, run })\`.`);
}
