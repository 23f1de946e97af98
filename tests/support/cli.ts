import { join, resolve } from "node:path";

export { CLI, launch } from "../../lib/testing/launch.ts";

export const ROOT = resolve(import.meta.dir, "../..");

/** The file of a built-in workflow. */
export const workflowFile = (name) => join(ROOT, "scripts/workflows", `${name}.ts`);
